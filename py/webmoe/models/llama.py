"""Llama, SmolLM2 and Mistral; with experts, Mixtral."""

from webmoe.layers.attention import Attention
from webmoe.layers.embedding import Embedding, Head
from webmoe.layers.mixture import mlp
from webmoe.layers.rope import rope
from webmoe.layers.transformer import Block, Transformer
from webmoe.layers.weights import Weights


def llama(w: Weights) -> Transformer:
    # The converter permutes q and k, so RoPE turns neighbours.
    rotation = rope(w, adjacent_pairs=True)
    layers = [Block(block, Attention(block, rotation), mlp(block)) for block in w.blocks()]
    return Transformer(Embedding(w), layers, Head(w))
