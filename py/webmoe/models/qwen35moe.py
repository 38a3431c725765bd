"""Qwen3.5-MoE: mostly gated delta rule, with gated attention between and a gated shared expert."""

from webmoe.layers.attention import Attention
from webmoe.layers.embedding import Embedding, Head
from webmoe.layers.mixture import mlp
from webmoe.layers.recurrent import GatedDeltaNet
from webmoe.layers.rope import rope
from webmoe.layers.transformer import Block, Transformer
from webmoe.layers.weights import Weights


def qwen35moe(w: Weights) -> Transformer:
    rotation = rope(w)

    # The last blocks guess further tokens. They are not used, and not always in the file.
    guessers = w.count("nextn_predict_layers", 0, least=0)
    count = w.count("block_count") - guessers
    for block in list(w.blocks())[count:]:
        w.skip(block.prefix)

    def layer(block: Weights) -> Block:
        recurrent = block.has("ssm_a")
        mixer = GatedDeltaNet(block) if recurrent else Attention(block, rotation, output_gate=True)
        return Block(block, mixer, mlp(block), mlp_norm="post_attention_norm")

    return Transformer(Embedding(w), [layer(block) for block in w.blocks(count)], Head(w))
