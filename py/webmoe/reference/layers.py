"""Norms and activations, slow and plain."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from webmoe.gpu.kernels.products import Activation

type Array = NDArray[Any]


def rms_norm(x: Array, weight: Array | float, epsilon: float) -> Array:
    output: Array = x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + epsilon) * weight
    return output


def sigmoid(x: Array) -> Array:
    output: Array = np.exp(-np.logaddexp(0, -x))
    return output


def softmax(x: Array) -> Array:
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    output: Array = weights / weights.sum(axis=-1, keepdims=True)
    return output


def activate(activation: Activation | None, x: Array, up: Array) -> Array:
    if activation == "GEGLU":
        gate = x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))
    elif activation == "CLAMPED_SWIGLU":
        x, up = np.minimum(x, 7), np.clip(up, -7, 7) + 1
        gate = x * sigmoid(1.702 * x)
    else:
        gate = x * sigmoid(x)
    output: Array = gate * up
    return output
