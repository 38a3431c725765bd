"""The dense gated MLP."""

from typing import Any

from webmoe.gpu.kernels.norms import Normed
from webmoe.gpu.kernels.products import Activation
from webmoe.gpu.tape import Tensor
from webmoe.layers.weights import Weights


class FeedForward:
    def __init__(self, w: Weights, activation: Activation = "SWIGLU", suffix: str = "") -> None:
        self.gate_up = w.gated(f"ffn_gate{suffix}", f"ffn_up{suffix}", activation)
        self.down = w.linear(f"ffn_down{suffix}")

    def __call__(self, x: Normed, **epilogue: Any) -> Tensor:
        return self.down(self.gate_up(x), **epilogue)
