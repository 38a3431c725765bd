"""A layer's expert tensors, in whichever of the three forms the file has them."""

from array import array
from dataclasses import replace
from functools import partial

from webmoe.gpu.buffers import Constant, misshapen
from webmoe.gpu.kernels.products import Activation, Linear
from webmoe.gpu.matrix import Matrix, Rows
from webmoe.layers.weights import Weights


def expert_products(w: Weights, experts: int, activation: Activation) -> tuple[Linear, Linear]:
    """The gate-and-up product and the down product, each with room for the layout's slots."""
    if w.has("ffn_gate_up_exps.weight"):
        both = w.rows("ffn_gate_up_exps.weight", experts)
        gate, up = both.cut(0, both.count // 2), both.cut(both.count // 2, both.count)
        bias = _fused_bias(w, gate.count)
    else:
        gate, up = _rows(w, "ffn_gate", experts), _rows(w, "ffn_up", experts)
        bias = w.optional_vector("ffn_gate_exps.bias", "ffn_up_exps.bias")
    pooled = partial(
        Matrix,
        limit_bytes=w.layout.tuning.binding_bytes,
        slots=min(w.layout.expert_slots, experts),
        matrices=experts,
    )
    down = pooled([[_rows(w, "ffn_down", experts)]])
    if down.columns != gate.count:
        raise misshapen(down.name, f"{down.columns} columns", gate.count)
    return (
        Linear(pooled([[gate], [up]]), bias, activation),
        Linear(down, w.optional_vector("ffn_down_exps.bias")),
    )


def _rows(w: Weights, name: str, experts: int) -> Rows:
    if not w.has(f"{name}.0.weight"):
        return w.rows(f"{name}_exps.weight", experts)
    # Early Mixtral files have a tensor for each expert.
    each = [w.rows(f"{name}.{expert}.weight", 1) for expert in range(experts)]
    for rows in each:
        if (rows.format, rows.count) != (each[0].format, each[0].count):
            raise misshapen(rows.name, "its own type or shape", f"those of {each[0].name}")
    return replace(each[0], locate=lambda expert: each[expert].locate(0))


def _fused_bias(w: Weights, rows: int) -> Constant | None:
    def gates_then_ups(values: array[float]) -> bytes:
        runs = [values[at : at + rows] for at in range(0, len(values), rows)]
        return b"".join(runs[::2] + runs[1::2])

    name = "ffn_gate_up_exps.bias"
    return w.vector(name, derive=gates_then_ups) if w.has(name) else None
