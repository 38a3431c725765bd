"""LFM2-MoE: mostly short convolutions, dense first layers, and a sigmoid router."""

from webmoe.errors import WebmoeError
from webmoe.layers.attention import Attention
from webmoe.layers.embedding import Embedding, Head
from webmoe.layers.mixture import mlp
from webmoe.layers.recurrent import ShortConvolution
from webmoe.layers.rope import rope
from webmoe.layers.transformer import Block, Transformer
from webmoe.layers.weights import Weights

_SIGMOID = 2  # among llama.cpp's gating functions


def lfm2moe(w: Weights) -> Transformer:
    if w.count("expert_gating_func") != _SIGMOID:
        raise WebmoeError("unsupported-model", "This LFM2 has a router that is not a sigmoid.")
    rotation = rope(w)

    def layer(block: Weights) -> Block:
        convolves = block.has("shortconv.conv.weight")
        experts = mlp(
            block,
            sigmoid=True,
            selection_bias=block.optional_vector("exp_probs_b.bias"),
            weight_scale=w.number("expert_weights_scale", 1),
        )
        mixer = ShortConvolution(block) if convolves else Attention(block, rotation)
        return Block(block, mixer, experts)

    layers = [layer(block) for block in w.blocks()]
    return Transformer(Embedding(w), layers, Head(w, norm="token_embd_norm"))
