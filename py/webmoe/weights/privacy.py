"""Widens what the engine needs into what it has to wait for, so that requests reveal no text.

docs/privacy.md gives the reasons.
"""

from bisect import bisect_right
from collections.abc import Sequence

from webmoe.weights.blocks import union


class Veil:
    """Stands a whole for each of its parts: the embedding table, or one layer's experts."""

    def __init__(self, wholes: Sequence[Sequence[range]]) -> None:
        self._wholes = [union(whole) for whole in wholes]
        self._runs = sorted(
            (run.start, run.stop, index) for index, runs in enumerate(self._wholes) for run in runs
        )
        self._starts = [start for start, _, _ in self._runs]

    def widen(self, runs: Sequence[range]) -> list[range]:
        indices = [self._whole_of(run) for run in runs]
        alone = [run for run, index in zip(runs, indices, strict=True) if index < 0]
        return alone + [run for index in set(indices) - {-1} for run in self._wholes[index]]

    def _whole_of(self, run: range) -> int:
        place = bisect_right(self._starts, run.start) - 1
        return self._runs[place][2] if place >= 0 and run.start < self._runs[place][1] else -1
