"""The mixture of experts, slow and plain."""

import numpy as np

from webmoe.gpu.kernels.mixture import Routing
from webmoe.gpu.kernels.products import Activation
from webmoe.reference.layers import Array, activate, sigmoid, softmax


def route(
    logits: Array, routing: Routing, selection_bias: Array | None, expert_scales: Array | None
) -> tuple[Array, Array]:
    """Each token's experts and their weights, best first. Ties go to the lower id."""
    affinity = sigmoid(logits) if routing.sigmoid else softmax(logits)
    merit = logits if selection_bias is None else affinity + selection_bias
    chosen = np.argsort(-merit, axis=-1, kind="stable")[:, : routing.used]
    weights = np.take_along_axis(affinity, chosen, axis=-1)
    total = (weights if routing.renormalize else affinity).sum(axis=-1, keepdims=True)
    weights = routing.weight_scale * weights / total
    return chosen, weights if expert_scales is None else weights * expert_scales[chosen]


def expert(
    x: Array,
    index: int,
    gate: Array,
    up: Array,
    down: Array,
    gate_up_biases: Array | None,
    down_biases: Array | None,
    activation: Activation | None,
) -> Array:
    """Expert `index` on rows of `x`. The biases are those of all the layer's experts."""
    gated, raised = x @ gate.T, x @ up.T
    if gate_up_biases is not None:
        gate_bias, up_bias = gate_up_biases.reshape(2, -1, len(gate))[:, index]
        gated, raised = gated + gate_bias, raised + up_bias
    output: Array = activate(activation, gated, raised) @ down.T
    return output if down_biases is None else output + down_biases.reshape(-1, len(down))[index]


def combine(results: Array, weights: Array) -> Array:
    """[token, rank, width] by [token, rank]."""
    output: Array = (results * weights[..., None]).sum(axis=1)
    return output
