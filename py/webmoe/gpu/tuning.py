"""The sizes that kernels are cut to, chosen from what the adapter says of itself.

Small code counts as much as few instructions: once a layer's kernels no longer fit in the GPU's
instruction cache together, all of them slow down. So there are many threads that each do little.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

MAX_WORKGROUPS = 65_535  # along one axis
_FLOAT_THREADS = 512  # floats take more registers than a larger workgroup leaves a thread


class Limits(NamedTuple):
    """The adapter's limits that matter here. The defaults are WebGPU's own."""

    binding_bytes: int = 128 * 2**20
    workgroup_bytes: int = 16_384
    workgroup_threads: int = 256


@dataclass(frozen=True)
class Tuning:
    binding_bytes: int = Limits().binding_bytes
    workgroup_bytes: int = Limits().workgroup_bytes
    most_threads: int = Limits().workgroup_threads  # in a workgroup
    threads: int = 256  # where a kernel has no reason for another number
    bytes_through_f16: bool = True  # see parts/decoded.wgsl

    # matvec.wgsl
    packed_dots: bool = False  # see parts/packed_inputs.wgsl
    workgroups: int = 128  # a product is spread over at least this many; 0 gives a row one thread
    matvec_sums: int = 2  # rows that a thread works on at once
    most_tiles: int = 8
    least_lanes: int = 16  # fewer would read less than a run of cache lines
    most_lanes: int = 128
    lanes_per_turn: int = 24  # that are added up in the time of one turn
    fuse_routing: bool = True

    # matmul.wgsl
    tile_rows: int = 128
    tile_thread_rows: int = 4
    tile_tokens: int = 64
    expert_tile_tokens: int = 32

    # attention_chunk.wgsl
    attention_threads: int = 128
    attention_rows: int = 8
    attention_loads: int = 8  # in flight in each thread

    # attention_token.wgsl
    short_values: int = 32_768  # a head with no more in its keys is not split among workgroups
    short_block_keys: int = 256
    short_threads: int = 512
    short_loads: int = 16  # of keys, and as many of values, in flight in each thread
    split_threads: int = 128
    split_rows: int = 4
    split_loads: int = 8
    split_workgroups: int = 384

    def in_floats(self) -> Tuning:
        return replace(self, packed_dots=False, most_threads=min(self.most_threads, _FLOAT_THREADS))


def choose_tuning(limits: Limits, software: bool, packed_dots: bool = False) -> Tuning:
    tuning = Tuning(*limits)
    if not software:
        return replace(tuning, packed_dots=True) if packed_dots else tuning.in_floats()
    # On a CPU barriers and long code are dear, and there are only a few cores to keep busy.
    return replace(
        tuning,
        most_threads=16,
        threads=64,
        bytes_through_f16=False,
        workgroups=0,
        fuse_routing=False,
        tile_rows=16,
        tile_tokens=16,
        expert_tile_tokens=16,
        attention_threads=32,
        attention_rows=4,
        attention_loads=1,
        short_loads=8,
        split_threads=32,
        split_rows=2,
    )
