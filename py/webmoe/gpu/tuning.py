"""The sizes that kernels are cut to, chosen from what the adapter says of itself."""

from dataclasses import dataclass, replace
from typing import NamedTuple

MAX_WORKGROUPS = 65_535  # along one axis


class Limits(NamedTuple):
    """The adapter's limits that matter here. The defaults are WebGPU's own."""

    binding_bytes: int = 128 * 2**20
    workgroup_bytes: int = 16_384
    workgroup_threads: int = 256


@dataclass(frozen=True)
class Tuning:
    binding_bytes: int = Limits().binding_bytes
    workgroup_bytes: int = Limits().workgroup_bytes
    threads: int = 256  # in a workgroup, where a kernel has no reason for another number
    bytes_through_f16: bool = True  # see parts/weights.wgsl

    # matvec.wgsl
    busy_threads: int = 65_536  # a product is spread over this many; 0 gives a row one thread
    busy_workgroups: int = 128
    matvec_threads: int = Limits().workgroup_threads
    matvec_sums: int = 4  # rows that a thread works on at once
    stage_input: bool = True
    fuse_routing: bool = True

    # matmul.wgsl
    tile_rows: int = 128
    tile_thread_rows: int = 4
    tile_tokens: int = 64
    expert_tile_tokens: int = 32

    # attention.wgsl
    short_keys: int = 512  # up to this many are not split among workgroups
    short_threads: int = 256
    attention_threads: int = 128
    attention_rows: int = 8
    attention_loads: int = 8  # in flight in each thread
    max_splits: int = 64


def choose_tuning(limits: Limits, software: bool) -> Tuning:
    tuning = Tuning(
        limits.binding_bytes, limits.workgroup_bytes, matvec_threads=limits.workgroup_threads
    )
    if not software:
        return tuning
    # On a CPU barriers and long code are dear, and there are only a few cores to keep busy.
    return replace(
        tuning,
        threads=64,
        bytes_through_f16=False,
        busy_threads=0,
        matvec_threads=16,
        stage_input=False,
        fuse_routing=False,
        tile_rows=16,
        tile_tokens=16,
        expert_tile_tokens=16,
        short_threads=32,
        attention_threads=32,
        attention_rows=4,
        attention_loads=1,
    )
