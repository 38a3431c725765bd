"""Granite 3 MoE: Mixtral with four scales, and perhaps a shared expert."""

from webmoe.errors import WebmoeError
from webmoe.layers.attention import Attention
from webmoe.layers.embedding import Embedding, Head
from webmoe.layers.mixture import mlp
from webmoe.layers.rope import rope
from webmoe.layers.transformer import Block, Transformer
from webmoe.layers.weights import Weights


def granitemoe(w: Weights) -> Transformer:
    if not w.setting("rope.scaling.finetuned", True):
        raise WebmoeError(
            "unsupported-model", "This Granite has no RoPE, as in version 4; webmoe runs version 3."
        )
    rotation = rope(w, adjacent_pairs=True)
    layers = [
        Block(
            block,
            Attention(block, rotation, score_scale=w.number("attention.scale", 0)),
            mlp(block),
            residual_scale=w.number("residual_scale", 1),
        )
        for block in w.blocks()
    ]
    embedding = Embedding(w, scale=w.number("embedding_scale", 1))
    return Transformer(embedding, layers, Head(w, scale=1 / w.number("logit_scale", 1)))
