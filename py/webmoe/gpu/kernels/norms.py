"""RMS norms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from webmoe.gpu.buffers import Constant, ceil_div
from webmoe.gpu.tape import Tensor


@dataclass
class Normed:
    """A norm that is not applied yet: a matrix-vector product folds it into its own dispatch."""

    input: Tensor
    weight: Constant
    epsilon: float

    def __post_init__(self) -> None:
        self.weight.sized(self.input.width)

    @cached_property
    def applied(self) -> Tensor:
        return _record(self)


def add_normed(residual: Tensor, x: Normed, scale: Constant | None = None) -> Tensor:
    """`scale * (residual + x)`."""
    return _record(x, residual=residual, scale=scale)


def add_normed_sum(
    residual: Tensor, first: Normed, second: Normed, weight: Constant, scale: Constant | None
) -> Tensor:
    """`scale * (residual + norm(first + second))`, where the outer norm has `weight`."""
    return _record(
        Normed(first.input, weight, first.epsilon),
        first_norm=first.weight,
        second=second.input,
        second_norm=second.weight,
        residual=residual,
        scale=scale,
    )


def _record(outer: Normed, **buffers: Any) -> Tensor:
    x = outer.input
    tape, threads = x.tape, x.tape.tuning.threads
    output = tape.tensor(x.width)
    tape.dispatch(
        "norm",
        lambda extent: (extent.tokens, 1, 1),
        input=x,
        norm=outer.weight,
        output=output,
        WIDTH=x.width,
        EPSILON=outer.epsilon,
        THREADS=threads,
        STEPS=ceil_div(x.width // 4, threads),
        **buffers,
    )
    return output
