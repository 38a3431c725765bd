"""Where the rows of a weight matrix lie on the GPU. wgsl/parts/weights.wgsl reads this layout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from webmoe.gpu.buffers import CHUNK_BYTES, Buffer, ceil_div, misshapen
from webmoe.weights.gguf import Span
from webmoe.weights.types import GROUP_WEIGHTS, WeightType


@dataclass(frozen=True)
class RowFormat:
    type: WeightType
    columns: int

    @cached_property
    def source_bytes(self) -> int:
        return self.type.size_bytes(self.columns)

    @cached_property
    def block_bytes(self) -> int:
        """Floats are taken 32 at a time, as if they were a block."""
        return self.type.size_bytes(max(self.type.block_weights, GROUP_WEIGHTS))

    @cached_property
    def blocks(self) -> int:
        return ceil_div(self.source_bytes, self.block_bytes)

    @cached_property
    def body_chunks(self) -> int:
        return self.block_bytes // CHUNK_BYTES

    @cached_property
    def chunks(self) -> int:
        return ceil_div(self.blocks * self.block_bytes, CHUNK_BYTES)


@dataclass(frozen=True)
class Rows:
    """A run of rows in the file. An expert tensor has one such run in each expert."""

    name: str
    format: RowFormat
    count: int
    locate: Callable[[int], tuple[int, int]]  # expert -> (part, offset) of the tensor's row 0
    first: int = 0

    def cut(self, start: int, stop: int) -> Rows:
        return replace(self, first=self.first + start, count=stop - start)

    def span(self, expert: int) -> Span:
        part, offset = self.locate(expert)
        row_bytes = self.format.source_bytes
        return Span(part, offset + self.first * row_bytes, self.count * row_bytes)


class Segment(NamedTuple):
    """Neighbouring rows of one type in a shard."""

    type: str
    first_row: int
    first_chunk: int
    row_chunks: int
    body_chunks: int  # of a whole row


class Piece(NamedTuple):
    """Rows on their way from the file to the GPU."""

    span: Span
    format: RowFormat
    buffer: Buffer
    first_chunk: int


class Shard:
    """One binding's worth of a matrix: a range of its output rows, for every slot."""

    def __init__(self, name: str, first_row: int, rows: int, runs: list[Rows], slots: int) -> None:
        self.first_row = first_row
        self.rows = rows
        self.runs: list[tuple[Rows, int]] = []
        segments: list[Segment] = []
        row = chunk = 0
        for run in runs:
            form = run.format
            if not segments or segments[-1].type != form.type.name:
                bodies = form.blocks * form.body_chunks
                segments.append(Segment(form.type.name, row, chunk, form.chunks, bodies))
            self.runs.append((run, chunk))
            row += run.count
            chunk += run.count * form.chunks
        self.segments = tuple(segments)
        # The bounds of the runs of outputs whose weights have the same types. An up row counts
        # towards the same output as its gate row.
        self.bands = tuple(sorted({segment.first_row % rows for segment in segments} | {rows}))
        self.slot_chunks = chunk
        self.buffer = Buffer(f"{name} x{slots} from {first_row}", slots * chunk * CHUNK_BYTES)


class Matrix:
    """Tensors stacked by rows, so that one dispatch serves them all.

    A gated matrix has two halves, gate and up, whose rows pair off. A matrix of experts has room
    for `slots` of its `matrices`. What passes the binding limit is split by output rows.
    """

    def __init__(
        self, halves: Sequence[Sequence[Rows]], limit_bytes: int, slots: int = 1, matrices: int = 1
    ) -> None:
        runs = [run for half in halves for run in half]
        self.name = runs[0].name
        self.columns = runs[0].format.columns
        self.rows = sum(run.count for run in halves[0])
        self.halves = halves
        self.matrices = matrices
        for run in runs:
            if run.format.columns != self.columns:
                raise misshapen(run.name, f"{run.format.columns} columns", self.columns)
        if (up_rows := sum(run.count for run in halves[-1])) != self.rows:
            raise misshapen(runs[-1].name, f"{up_rows} rows", self.rows)

        row_bytes = CHUNK_BYTES * sum(max(run.format.chunks for run in half) for half in halves)
        count = ceil_div(self.rows, max(limit_bytes // (slots * row_bytes), 1))
        step = ceil_div(self.rows, count)
        self.shards = [
            Shard(self.name, first, min(step, self.rows - first), self._runs(first, step), slots)
            for first in range(0, self.rows, step)
        ]

    @property
    def slot_bytes(self) -> int:
        return CHUNK_BYTES * sum(shard.slot_chunks for shard in self.shards)

    def pieces(self, expert: int = 0, slot: int = 0) -> list[Piece]:
        return [
            Piece(run.span(expert), run.format, shard.buffer, slot * shard.slot_chunks + chunk)
            for shard in self.shards
            for run, chunk in shard.runs
        ]

    def spans(self, expert: int = 0) -> list[Span]:
        return [run.span(expert) for half in self.halves for run in half]

    def _runs(self, first_row: int, rows: int) -> list[Rows]:
        found = []
        for half in self.halves:
            start = first_row
            for run in half:
                if max(start, 0) < min(start + rows, run.count):
                    found.append(run.cut(max(start, 0), min(start + rows, run.count)))
                start -= run.count
        return found
