"""Qwen3, dense or MoE. Its q and k norms, one for each head, come with the file's tensors."""

from webmoe.layers.attention import Attention
from webmoe.layers.embedding import Embedding, Head
from webmoe.layers.mixture import mlp
from webmoe.layers.rope import rope
from webmoe.layers.transformer import Block, Transformer
from webmoe.layers.weights import Weights


def qwen3(w: Weights) -> Transformer:
    rotation = rope(w)
    layers = [Block(block, Attention(block, rotation), mlp(block)) for block in w.blocks()]
    return Transformer(Embedding(w), layers, Head(w))
