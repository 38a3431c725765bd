"""Rows of a table, as floats."""

from functools import partial

from webmoe.gpu.buffers import Buffer, ceil_div
from webmoe.gpu.matrix import Matrix
from webmoe.gpu.tape import CURSOR, Extent, Tape, Tensor
from webmoe.weights.types import GROUP_WEIGHTS

_THREADS = 32


def gather(
    tape: Tape, table: Matrix, ids: Buffer | None, scale: float = 1.0, transposed: bool = False
) -> Tensor:
    """Takes the ids from the cursor's position on. Without `ids`, takes the table's first rows."""
    output = tape.tensor(table.rows if transposed else table.columns)
    for shard in table.shards:
        threads = shard.rows if transposed else table.columns // GROUP_WEIGHTS
        tape.dispatch(
            "gather",
            partial(_grid, ceil_div(threads, _THREADS)),
            shard,
            cursor=CURSOR,
            ids=ids,
            output=output,
            COLUMNS=table.columns,
            WIDTH=output.width,
            SCALE=float(scale),
            TRANSPOSED=transposed,
            THREADS=_THREADS,
        )
    return output


def _grid(columns: int, extent: Extent) -> tuple[int, int, int]:
    return columns, extent.tokens, 1
