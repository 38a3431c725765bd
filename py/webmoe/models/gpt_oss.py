"""gpt-oss: biases and sinks, a clamped SwiGLU, and layers that take turns at a sliding window."""

from webmoe.gpu.kernels.attention import NO_WINDOW
from webmoe.layers.attention import Attention
from webmoe.layers.embedding import Embedding, Head
from webmoe.layers.mixture import mlp
from webmoe.layers.rope import rope
from webmoe.layers.transformer import Block, Transformer
from webmoe.layers.weights import Weights


def gpt_oss(w: Weights) -> Transformer:
    rotation = rope(w, round_ramp=False)  # as the reference does, unlike llama.cpp
    window = w.count("attention.sliding_window")
    period = w.count("attention.sliding_window_pattern", 2)

    def layer(block: Weights) -> Block:
        slides = block.layer % period < period - 1
        return Block(
            block,
            Attention(block, rotation, window_tokens=window if slides else NO_WINDOW),
            # A softmax over the best logits is a softmax over all, renormalized.
            mlp(block, activation="CLAMPED_SWIGLU"),
            mlp_norm="post_attention_norm",
        )

    return Transformer(Embedding(w), [layer(block) for block in w.blocks()], Head(w))
