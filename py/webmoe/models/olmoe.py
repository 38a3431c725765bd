"""OLMoE: q and k norms that span all heads, and router weights that are not renormalized."""

from webmoe.layers.attention import Attention
from webmoe.layers.embedding import Embedding, Head
from webmoe.layers.mixture import mlp
from webmoe.layers.rope import rope
from webmoe.layers.transformer import Block, Transformer
from webmoe.layers.weights import Weights


def olmoe(w: Weights) -> Transformer:
    rotation = rope(w)
    layers = [
        Block(
            block,
            Attention(block, rotation, norm_spans_heads=True),
            mlp(block, renormalize=False),
        )
        for block in w.blocks()
    ]
    return Transformer(Embedding(w), layers, Head(w))
