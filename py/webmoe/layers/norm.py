"""RMS norm."""

from webmoe.gpu.buffers import Constant
from webmoe.gpu.kernels.norms import Normed
from webmoe.gpu.tape import Tensor
from webmoe.layers.weights import Weights


def norm_epsilon(w: Weights) -> float:
    return w.number("attention.layer_norm_rms_epsilon")


class Norm:
    def __init__(self, w: Weights, name: str, suffix: str = "weight") -> None:
        self.weight: Constant = w.vector(f"{name}.{suffix}")
        self.epsilon = norm_epsilon(w)

    def __call__(self, x: Tensor) -> Normed:
        return Normed(x, self.weight, self.epsilon)
