"""Products with weight matrices: matvec.wgsl for one token, matmul.wgsl for a chunk."""

from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, Literal

from webmoe.errors import WebmoeError
from webmoe.gpu.buffers import WORD_BYTES, Constant, ceil_div, misshapen
from webmoe.gpu.kernels.matvec_cut import cut_matvec
from webmoe.gpu.kernels.norms import Normed
from webmoe.gpu.matrix import Matrix
from webmoe.gpu.tape import CURSOR, Extent, Tape, Tensor
from webmoe.weights.types import GROUP_WEIGHTS

type Activation = Literal["SWIGLU", "GEGLU", "CLAMPED_SWIGLU"]
_ROUTED_BYTES = 8  # of workgroup memory, that parts/routing.wgsl takes for an expert or a rank


@dataclass(frozen=True)
class Linear:
    """A matrix, with its bias and, if it is gated, its activation."""

    matrix: Matrix
    bias: Constant | None = None
    activation: Activation | None = None

    def __post_init__(self) -> None:
        matrix = self.matrix
        if self.bias:
            self.bias.sized(len(matrix.halves) * matrix.matrices * matrix.rows)
        if matrix.columns % GROUP_WEIGHTS:
            raise WebmoeError(
                "unsupported-model",
                f"{matrix.name} has {matrix.columns} columns; webmoe needs a multiple of 32.",
            )

    def __call__(self, x: Tensor | Normed, **epilogue: Any) -> Tensor:
        """`epilogue` is as for `finishing`."""
        tape = x.input.tape if isinstance(x, Normed) else x.tape
        arguments = finishing(tape, self.matrix.rows, **epilogue)
        if tape.tiled:
            tile = tape.tuning.tile_tokens
            matmul(self, x, tile, cursor=CURSOR, **arguments)
        else:
            matvec(self, x, **arguments)
        output: Tensor = arguments["output"]
        return output


def finishing(
    tape: Tape,
    outputs: int,
    *,
    items: int = 1,
    scale: float = 1.0,
    soft_cap: float = 0.0,
    gate: Tensor | None = None,
    residual: Tensor | None = None,
) -> dict[str, Any]:
    """The arguments of parts/epilogue.wgsl, with a new `output` of `items` rows to a token."""
    if residual and residual.width != outputs:
        raise misshapen("a layer's last matrix", f"{outputs} rows", residual.width)
    return {
        "output": tape.tensor(items * outputs),
        "gate": gate,
        "residual": residual,
        "OUTPUTS": outputs,
        "SCALE": float(scale),
        "SOFT_CAP": float(soft_cap),
    }


def matvec(linear: Linear, x: Tensor | Normed, ranks: int = 1, **arguments: Any) -> None:
    """The grid has a y for each of `ranks`. Sizes follow the whole matrix, never a shard of it."""
    if isinstance(x, Normed):
        arguments |= {"norm": x.weight, "EPSILON": x.epsilon}
        x = x.input
    matrix, tuning = linear.matrix, x.tape.tuning
    arguments |= _describe(
        linear, x.width // (arguments["USED"] if "SUM_EXPERTS" in arguments else 1)
    )
    routed = arguments.get("EXPERTS", 0)
    taken_bytes = _ROUTED_BYTES * (routed + ranks) if routed else 0
    cut = cut_matvec(tuning, matrix, ranks, x.width // GROUP_WEIGHTS, taken_bytes)
    arguments["ROUTING_STEPS"] = ceil_div(routed, cut.threads)
    for shard in matrix.shards:
        counts = (ceil_div(stop - start, cut.outputs) for start, stop in pairwise(shard.bands))
        workgroups = tuple(accumulate(counts, initial=0))
        x.tape.dispatch(
            "matvec",
            partial(_fixed_grid, workgroups[-1], ranks),
            shard,
            _label(matrix),
            input=x,
            BANDS=len(shard.bands) - 1,
            BAND_ROWS=shard.bands,
            BAND_WORKGROUPS=workgroups,
            **cut.constants,
            **arguments,
        )


def matmul(
    linear: Linear, x: Tensor | Normed, tile_tokens: int, used: int = 0, **arguments: Any
) -> None:
    """With `used`, items are (token, rank) pairs; the input has a row for each, or for a token."""
    x = x.applied if isinstance(x, Normed) else x
    matrix, tuning = linear.matrix, x.tape.tuning
    inputs = used if used and x.width == used * matrix.columns else 1
    arguments |= _describe(linear, x.width // inputs)
    threads, rows, halves = tuning.tile_rows, tuning.tile_thread_rows, len(matrix.halves)
    while WORD_BYTES * GROUP_WEIGHTS * (threads + tile_tokens + 1) > tuning.workgroup_bytes:
        if used or threads > tile_tokens:
            threads //= 2
        else:
            tile_tokens //= 2

    def grid(columns: int, extent: Extent) -> tuple[int, int, int]:
        if used:
            return columns, tile_bound(extent.tokens * used, matrix.matrices, tile_tokens), 1
        return columns, ceil_div(extent.tokens, tile_tokens), 1

    for shard in matrix.shards:
        x.tape.dispatch(
            "matmul",
            partial(grid, ceil_div(shard.rows, threads // halves)),
            shard,
            _label(matrix),
            input=x,
            ITEMS_PER_INPUT=max(used, 1) // inputs,
            THREADS=threads,
            TILE_TOKENS=tile_tokens,
            ROWS=rows,
            THREAD_TOKENS=tile_tokens // rows,
            THREAD_OUTPUTS=rows // halves,
            LOADS=ceil_div(8 * tile_tokens, threads),
            USED=used,
            **arguments,
        )


def tile_bound(pairs: int, experts: int, tile_tokens: int) -> int:
    """The most tiles that `pairs` can need: each expert may leave one part empty."""
    return min(pairs, pairs // tile_tokens + experts)


def _describe(linear: Linear, input_width: int) -> dict[str, Any]:
    matrix = linear.matrix
    if matrix.columns != input_width:
        raise misshapen(matrix.name, f"{matrix.columns} columns", input_width)
    return {
        "bias": linear.bias,
        "COLUMNS": matrix.columns,
        "MATRICES": matrix.matrices,
        "HALVES": len(matrix.halves),
        "GATED": len(matrix.halves) == 2,
        linear.activation or "LINEAR": True,
    }


def _fixed_grid(x: int, y: int, _: Extent) -> tuple[int, int, int]:
    return x, y, 1


def _label(matrix: Matrix) -> str:
    return matrix.name.removesuffix(".weight").rstrip(".0123456789").rpartition(".")[2]
