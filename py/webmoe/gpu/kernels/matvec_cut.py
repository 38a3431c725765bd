"""How a matrix-vector product is cut into workgroups and threads: the sizes of matvec.wgsl."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from webmoe.gpu.buffers import WORD_BYTES, ceil_div
from webmoe.gpu.matrix import Matrix
from webmoe.gpu.tuning import MAX_WORKGROUPS, Tuning

_FLOAT_GROUP_BYTES, _PACKED_GROUP_BYTES = 128, 80  # of a staged input
_WAVE_THREADS = 32  # a single team of whole waves stages its own input soonest
_SLACK_BYTES = 256  # each array in workgroup memory is padded


@dataclass(frozen=True)
class Cut:
    groups: int  # of 32 inputs
    halves: int
    rows: int
    staged: bool = False
    packed: bool = False
    quantized: bool = False
    quadwise: bool = True  # whether a thread stages 4 inputs at a time, or 16
    lanes: int = 1
    teams: int = 1
    tiles: int = 1
    stagers: int = 0

    @property
    def outputs(self) -> int:
        """Of one workgroup."""
        return self.tiles * self.teams * self.rows

    @property
    def threads(self) -> int:
        return max(self.teams * self.lanes, self.stagers)

    @property
    def turns(self) -> int:
        """Of each thread's loop."""
        return self.tiles * ceil_div(self.groups, self.lanes)

    @property
    def loads(self) -> int:
        """How many it takes to stage the input."""
        return self.staged * self.groups * (8 if self.quadwise else 2)

    @property
    def pitch(self) -> int:
        return self.lanes | 1

    @property
    def workgroup_bytes(self) -> int:
        group_bytes = _FLOAT_GROUP_BYTES if self.quadwise else _PACKED_GROUP_BYTES
        words = self.outputs * self.halves * self.pitch + self.threads
        return WORD_BYTES * words + self.staged * group_bytes * (self.groups + 1) + _SLACK_BYTES

    @cached_property
    def constants(self) -> dict[str, Any]:
        return {
            "INPUT_GROUPS": self.groups,
            "ROWS": self.rows,
            "SUMS": self.rows * self.halves,
            "STAGED": self.staged,
            "PACKED": self.packed,
            "QUADWISE": self.quadwise,
            # Two turns of float weights would not fit in a thread's registers.
            "AHEAD": self.staged and (self.quantized or self.turns == 1),
            "THREADS": self.threads,
            "LANES": self.lanes,
            "TEAMS": self.teams,
            "TILES": self.tiles,
            "PITCH": self.pitch,
            "STAGING_STEPS": ceil_div(self.loads, self.threads),
            "FINISHES": ceil_div(self.outputs, self.threads),
            "MEET": self.lanes > 1 or self.staged,
        }


def cut_matvec(tuning: Tuning, matrix: Matrix, ranks: int, groups: int, taken_bytes: int) -> Cut:
    """It follows the whole matrix, never a shard. Routing has `taken_bytes` of its memory."""
    types = {run.format.type for half in matrix.halves for run in half}
    quantized = all(each.block_weights > 1 for each in types)
    packed = tuning.packed_dots and quantized
    halves = len(matrix.halves)
    rows = max(tuning.matvec_sums // halves, 1)
    staged = Cut(groups, halves, rows, True, packed, quantized, quadwise=not packed)
    return _cut(tuning, staged, matrix.rows, ranks, taken_bytes)


@lru_cache(256)
def _cut(tuning: Tuning, staged: Cut, outputs: int, ranks: int, taken_bytes: int) -> Cut:
    """An equal share for each of the tuning's workgroups or, if that is too large, the most."""
    # Without staging, more rows must share each load of the input.
    direct = replace(staged, staged=False, packed=False, rows=2 * staged.rows)
    if not tuning.workgroups:
        cut = replace(direct, teams=tuning.most_threads)
        return replace(cut, tiles=ceil_div(outputs, cut.outputs * MAX_WORKGROUPS))

    def fits(cut: Cut) -> bool:
        return cut.workgroup_bytes + taken_bytes <= tuning.workgroup_bytes

    share = ceil_div(outputs, max(tuning.workgroups // ranks, 1))
    for blank in (staged, direct):
        blank = replace(blank, rows=min(blank.rows, share))
        bundles = ceil_div(share, blank.rows)
        fewest = max(min(bundles, 2), ceil_div(outputs, blank.rows * MAX_WORKGROUPS))
        smallest = _spread(tuning, blank, fewest)
        if fits(smallest):
            sizes = (ceil_div(bundles, parts) for parts in range(1, bundles // fewest + 1))
            cuts = (_spread(tuning, blank, size) for size in sizes)
            cut = next((c for c in cuts if fits(c) and c.tiles <= tuning.most_tiles), smallest)
            # Packing is sooner done from quads, if there is room for them.
            wide = replace(cut, quadwise=True)
            return wide if cut.packed and fits(wide) else cut
    return smallest


def _spread(tuning: Tuning, blank: Cut, bundles: int) -> Cut:
    """Deals bundles of rows out to a workgroup's threads, so that they are soonest done."""

    def with_steps(steps: int) -> Cut:
        lanes = ceil_div(blank.groups, steps)
        tiles = ceil_div(bundles, tuning.most_threads // lanes)
        alone = bundles == 1 and steps == 1 and lanes % _WAVE_THREADS == 0
        stagers = 0 if alone else min(blank.loads, tuning.most_threads)
        return replace(
            blank, lanes=lanes, teams=ceil_div(bundles, tiles), tiles=tiles, stagers=stagers
        )

    def cost(cut: Cut) -> float:
        """In turns. Lanes take time to add up, and an uneven last step needs a branch."""
        adding = cut.lanes / tuning.lanes_per_turn if cut.quantized else 0
        return cut.turns + adding + (cut.groups % cut.lanes > 0)

    fewest = ceil_div(blank.groups, tuning.most_lanes)
    most = max(blank.groups // tuning.least_lanes, fewest)
    return min(map(with_steps, range(fewest, most + 1)), key=lambda cut: (cost(cut), cut.lanes))
