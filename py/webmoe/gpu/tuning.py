"""The sizes that kernels are cut to, chosen from what the adapter says of itself."""

from dataclasses import dataclass

# WebGPU's default limits.
DEFAULT_BINDING_BYTES = 128 * 2**20
DEFAULT_WORKGROUP_BYTES = 16_384
MAX_WORKGROUPS = 65_535
MAX_STORAGE_BUFFERS = 8


@dataclass(frozen=True)
class Tuning:
    binding_bytes: int = DEFAULT_BINDING_BYTES
    workgroup_bytes: int = DEFAULT_WORKGROUP_BYTES
    threads: int = 256  # in a workgroup, where a kernel has no reason for another number
    convert: int = 0

    # matvec.wgsl
    busy_threads: int = 131_072  # this many keep the GPU busy; 0 gives each row one thread
    busy_workgroups: int = 128
    matvec_threads: int = 256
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
    attention_rows: int = 16
    attention_loads: int = 8  # in flight in each thread
    max_splits: int = 64


def choose_tuning(binding_bytes: int, workgroup_bytes: int, software: bool) -> Tuning:
    if not software:
        return Tuning(binding_bytes, workgroup_bytes)
    # On a CPU barriers are dear, and there are only a few cores to keep busy.
    return Tuning(
        binding_bytes,
        workgroup_bytes,
        threads=64,
        busy_threads=0,
        busy_workgroups=4,
        matvec_threads=16,
        stage_input=False,
        fuse_routing=False,
        tile_rows=16,
        tile_thread_rows=4,
        tile_tokens=32,
        expert_tile_tokens=16,
        short_threads=32,
        attention_threads=32,
        attention_rows=4,
        attention_loads=1,
    )
