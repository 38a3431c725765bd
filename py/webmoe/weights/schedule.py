"""Which blocks to ask for next. Pure policy: it knows no network, disk or clock."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from webmoe.weights.blocks import Blocks, merged, union

ABSENT, CLAIMED, HELD = b"\0", b"\1", b"\2"
UNPLANNED, DENSE, EXPERT = range(3)
_NOT_HELD = re.compile(b"[^%b]+" % HELD)


class Schedule:
    """The state of each block, and the planned download: groups of blocks, in order.

    Group 0 holds the dense weights. A block is CLAIMED while a request for it is under way.
    """

    def __init__(self, blocks: Blocks, held: bytes) -> None:
        self.blocks = blocks
        self.loaded_bytes = 0  # of the planned blocks
        self.total_bytes = 0
        self._states = bytearray(held.replace(b"\1", HELD))
        self._kinds = bytearray(len(blocks))
        self._queue: list[range] = []
        self._dense_runs = 0
        self._cursor = 0

    @property
    def complete(self) -> bool:
        return self.loaded_bytes == self.total_bytes > 0

    def plan(self, groups: Sequence[Sequence[range]]) -> None:
        dense = merged(groups[0]) if groups else []
        self._queue = dense + [run for group in groups[1:] for run in merged(group)]
        self._dense_runs, self._cursor = len(dense), 0
        for index, run in enumerate(self._queue):
            self._kinds[run.start : run.stop] = [DENSE if index < len(dense) else EXPERT] * len(run)
        distinct = union(self._queue)
        self.total_bytes = sum(map(self.blocks.size_bytes, distinct))
        self.loaded_bytes = self.total_bytes - sum(
            map(self.blocks.size_bytes, self._gaps(distinct))
        )

    def kind(self, block: int) -> int:
        """UNPLANNED, DENSE or EXPERT."""
        return self._kinds[block]

    def holds(self, run: range) -> bool:
        return self._states.count(HELD, run.start, run.stop) == len(run)

    def missing(self, runs: Iterable[range]) -> list[int]:
        return [block for gap in self._gaps(runs) for block in gap]

    def claim_planned(self, limit_bytes: int, *, dense_only: bool) -> range | None:
        """The next request of the planned download."""
        while self._cursor < (self._dense_runs if dense_only else len(self._queue)):
            run = self._queue[self._cursor]
            first = self._states.find(ABSENT, run.start, run.stop)
            if first >= 0:
                return self._claim(range(first, run.stop), limit_bytes)
            self._cursor += 1
        return None

    def claim_needed(self, needed: deque[range], limit_bytes: int) -> range | None:
        """The next request for `needed`, from which it removes what needs no more requests."""
        while needed:
            first = self._states.find(ABSENT, needed[0].start, needed[0].stop)
            if first >= 0:
                claimed = self._claim(range(first, needed[0].stop), limit_bytes)
                needed[0] = range(claimed.stop, needed[0].stop)
                return claimed
            needed.popleft()
        return None

    def release(self, run: range) -> None:
        """The request for `run` has ended. What it did not bring can be claimed again."""
        states = self._states[run.start : run.stop]
        if CLAIMED in states:
            self._states[run.start : run.stop] = states.replace(CLAIMED, ABSENT)
            self._cursor = 0

    def add(self, block: int) -> None:
        if self._states[block] != HELD[0]:
            self._states[block] = HELD[0]
            self.loaded_bytes += self._size(block) if self._kinds[block] else 0

    def drop(self, block: int) -> None:
        if self._states[block] == HELD[0]:
            self._states[block] = ABSENT[0]
            self.loaded_bytes -= self._size(block) if self._kinds[block] else 0
            self._cursor = 0

    def _gaps(self, runs: Iterable[range]) -> Iterator[range]:
        for run in runs:
            for match in _NOT_HELD.finditer(self._states, run.start, run.stop):
                yield range(*match.span())

    def _claim(self, run: range, limit_bytes: int) -> range:
        stop = min(run.stop, self.blocks.longest_run(run.start, limit_bytes).stop)
        states = self._states[run.start : stop]
        count = len(states) - len(states.lstrip(ABSENT))
        self._states[run.start : run.start + count] = CLAIMED * count
        return range(run.start, run.start + count)

    def _size(self, block: int) -> int:
        return self.blocks.size_bytes(range(block, block + 1))
