"""Cuts a model into blocks: the unit that is fetched, checksummed and kept.

Blocks follow the tensors, and the experts inside them, so fetching one expert fetches nothing else.
A model's files lie end to end in one space of addresses.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from webmoe.weights.gguf import Span, TensorInfo

MAX_BLOCK_BYTES = 2**20
MAX_EXPERT_CUTS = 2**20  # beyond this, blocks follow only the tensors


class Blocks:
    def __init__(self, parts: Sequence[Sequence[int]], tensors: Iterable[TensorInfo]) -> None:
        """`parts` has the sizes of the files that make each GGUF part: usually one file."""
        self.file_starts = [0, *accumulate(size for files in parts for size in files)]
        self.part_starts = [0, *accumulate(sum(files) for files in parts)]
        self.bounds = _subdivide(sorted({*self.file_starts, *self._cuts(list(tensors))}))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def address(self, span: Span) -> int:
        return self.part_starts[span.part] + span.offset

    def covering(self, span: Span) -> range:
        start = self.address(span)
        first = bisect_right(self.bounds, start) - 1
        return range(first, bisect_left(self.bounds, start + span.size_bytes, first))

    def size_bytes(self, blocks: range) -> int:
        return self.bounds[blocks.stop] - self.bounds[blocks.start]

    def file_of(self, block: int) -> int:
        return bisect_right(self.file_starts, self.bounds[block]) - 1

    def longest_run(self, block: int, limit_bytes: int) -> range:
        """The blocks from this one on that one request of at most `limit_bytes` can fetch."""
        end = min(self.bounds[block] + limit_bytes, self.file_starts[self.file_of(block) + 1])
        return range(block, max(block + 1, bisect_right(self.bounds, end) - 1))

    def _cuts(self, tensors: Sequence[TensorInfo]) -> Iterable[int]:
        slices = [tensor.shape[0] if len(tensor.shape) == 3 else 1 for tensor in tensors]
        if sum(slices) > MAX_EXPERT_CUTS:
            slices = [1] * len(tensors)
        for tensor, count in zip(tensors, slices, strict=True):
            start, size = self.address(tensor.span), tensor.span.size_bytes
            yield from range(start, start + size, size // count)


def _subdivide(cuts: Sequence[int]) -> list[int]:
    bounds: list[int] = []
    for start, end in pairwise(cuts):
        bounds += range(start, end, MAX_BLOCK_BYTES)
    return [*bounds, cuts[-1]]


def merged(ranges: Iterable[range]) -> list[range]:
    """The same blocks, in the same order, with neighbours joined."""
    joined: list[range] = []
    for blocks in ranges:
        if joined and joined[-1].start <= blocks.start <= joined[-1].stop:
            joined[-1] = range(joined[-1].start, max(joined[-1].stop, blocks.stop))
        else:
            joined.append(blocks)
    return joined


def union(ranges: Iterable[range]) -> list[range]:
    return merged(sorted(ranges, key=lambda run: run.start))


def runs_of(blocks: Iterable[int]) -> list[range]:
    return merged(range(block, block + 1) for block in sorted(blocks))


def cut_before(blocks: Sequence[int], runs: Iterable[range]) -> list[range]:
    """The same runs, cut so that each of the sorted `blocks` is the first of its own."""
    return [
        range(*ends)
        for run in runs
        for ends in pairwise([run.start, *(at for at in blocks if at in run[1:]), run.stop])
    ]
