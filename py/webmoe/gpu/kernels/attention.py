"""Attention: from the stacked projections to the attended heads."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from webmoe.gpu.buffers import CHUNK_BYTES, WORD_BYTES, Buffer, Constant, ceil_div
from webmoe.gpu.tape import CURSOR, Extent, Tape, Tensor
from webmoe.gpu.tuning import Tuning

MAX_HEAD_SIZE = 512
NO_WINDOW = 2**30
_WIDE_HEAD_SIZE = 256
_MERGE_SLICES = 16
_MOST_SPLITS = 4 * _MERGE_SLICES  # a thread of the merge holds all of its splits at once
PAGE_KEYS = 32  # wgsl/parts/kv_cache.wgsl


class Rope(NamedTuple):
    turns: Constant  # one word for each pair of the dimensions that turn
    adjacent_pairs: bool
    scale: float

    @property
    def dimensions(self) -> int:
        return 2 * self.turns.size_bytes // WORD_BYTES


class KvCache(NamedTuple):
    keys: Buffer
    values: Buffer
    capacity: int  # positions, in whole pages; a ring if that is less than the context
    half: bool


@dataclass(frozen=True)
class Heads:
    """Everything about one layer's attention that is not a weight matrix."""

    count: int
    kv_count: int
    size: int
    rope: Rope
    score_scale: float
    window_tokens: int = NO_WINDOW
    norms: Constant | None = None  # the queries' weights, then the keys'
    norm_spans_heads: bool = False
    norm_values: bool = False
    epsilon: float = 0.0
    sinks: Constant | None = None
    output_gate: bool = False  # each query is followed by a gate on its result
    keys_as_values: bool = False

    @property
    def query_step(self) -> int:
        return self.size * (1 + self.output_gate)

    @property
    def projected_width(self) -> int:
        return self.count * self.query_step + (2 - self.keys_as_values) * self.kv_count * self.size


def attend(projections: Tensor, heads: Heads, cache: KvCache) -> Tensor:
    tape = projections.tape
    output = tape.tensor(heads.count * heads.size)
    inputs = {
        "cursor": CURSOR,
        "projections": projections,
        "rotations": _rotations(tape, heads),
        "norms": heads.norms,
        "keys": cache.keys,
        "values": cache.values,
        "HEAD": heads.size,
        "HEADS": heads.count,
        "KV_HEADS": heads.kv_count,
        "STRIDE": projections.width,
        "QUERY_STEP": heads.query_step,
        "KEYS_AT": heads.count * heads.query_step,
        "VALUES_AT": projections.width - heads.kv_count * heads.size,
        "NORM_SPANS_HEADS": heads.norm_spans_heads,
        "NORM_VALUES": heads.norm_values,
        "EPSILON": heads.epsilon,
        "ROTARY": heads.rope.dimensions,
        "ADJACENT_PAIRS": heads.rope.adjacent_pairs,
        "CAPACITY": cache.capacity,
        "PAGE": PAGE_KEYS,
        "HALF_CACHE": cache.half,
        "WINDOW": heads.window_tokens,
        "SCORE_SCALE": float(heads.score_scale),
    }
    results = {"output": output, "sinks": heads.sinks, "OUTPUT_GATE": heads.output_gate}
    (_for_chunk if tape.tiled else _for_token)(tape, heads, inputs, results)
    return output


def _rotations(tape: Tape, heads: Heads) -> Tensor:
    rope, threads = heads.rope, tape.tuning.threads
    if (key := (rope, heads.size)) not in tape.shared:
        tape.shared[key] = tape.tensor(2 * heads.size)
        tape.dispatch(
            "rope",
            lambda extent: (ceil_div(heads.size, threads), extent.tokens, 1),
            cursor=CURSOR,
            turns=rope.turns,
            rotations=tape.shared[key],
            HEAD=heads.size,
            ROTARY=rope.dimensions,
            ADJACENT_PAIRS=rope.adjacent_pairs,
            ROPE_SCALE=float(rope.scale),
            THREADS=threads,
        )
    return tape.shared[key]


def _for_chunk(tape: Tape, heads: Heads, inputs: dict[str, Any], results: dict[str, Any]) -> None:
    tape.dispatch(
        "cache_write",
        lambda extent: (heads.kv_count, extent.tokens, 1),
        tripped=tape.tripped,
        ROWS=0,
        BATCH=math.gcd(heads.size // 4, tape.tuning.attention_loads),
        FRESH=True,
        THREADS=min(tape.tuning.threads, heads.size // 2),
        **inputs,
    )
    tuning, sharing = tape.tuning, heads.count // heads.kv_count
    threads, rows = max(tuning.attention_threads, heads.size // 4), tuning.attention_rows
    while not _fits(tuning, heads, rows, (4 * ceil_div(rows, 4) + 1) * threads):
        rows = ceil_div(rows, 2)
    tape.dispatch(
        "attention_chunk",
        lambda extent: (ceil_div(extent.tokens * sharing, rows), heads.kv_count, 1),
        FRESH=False,
        THREADS=threads,
        ROWS=rows,
        PACKS=ceil_div(rows, 4),
        BATCH=math.gcd(heads.size // 4, tuning.attention_loads),
        **inputs,
        **results,
    )


def _for_token(tape: Tape, heads: Heads, inputs: dict[str, Any], results: dict[str, Any]) -> None:
    """Few keys: one dispatch, with a workgroup to a head. Many: split them, and merge."""
    tuning, sharing, quads = tape.tuning, heads.count // heads.kv_count, heads.size // 4
    inputs |= {"tripped": tape.tripped, "FRESH": True}
    short_keys = tuning.short_values // heads.size

    def is_long(extent: Extent) -> bool:
        return min(extent.keys, heads.window_tokens) > short_keys

    loads = tuning.short_loads // (1 if inputs["HALF_CACHE"] else 2)
    threads = min(tuning.short_block_keys * quads // loads, tuning.short_threads)
    tape.dispatch(
        "attention_token",
        lambda extent: (sharing * (not is_long(extent)), heads.kv_count, 1),
        **_cut_token(tuning, heads, threads, 1, loads),
        **inputs,
        **results,
    )
    if min(inputs["CAPACITY"], heads.window_tokens) <= short_keys:
        return

    # A wide head would leave few keys to a block, so its workgroups trade rows for threads.
    trade = 2 if heads.size >= _WIDE_HEAD_SIZE else 1
    rows = min(sharing, tuning.split_rows // trade)
    sizes = _cut_token(tuning, heads, tuning.split_threads * trade, rows, tuning.split_loads)
    columns = ceil_div(sharing, sizes["ROWS"])
    block_keys = sizes["THREADS"] // quads * sizes["BATCH"]
    max_splits = min(
        max(tuning.split_workgroups // (columns * heads.kv_count), 1),
        ceil_div(heads.window_tokens, block_keys),
        _MOST_SPLITS,
    )
    partials = Buffer("partials", heads.count * max_splits * (quads + 1) * CHUNK_BYTES)

    def split_grid(extent: Extent) -> tuple[int, int, int]:
        blocks = ceil_div(min(extent.keys, heads.window_tokens), block_keys)
        splits = ceil_div(blocks, ceil_div(blocks, max_splits))
        return columns * is_long(extent), heads.kv_count, splits

    splitting: dict[str, Any] = {"partials": partials, "MAX_SPLITS": max_splits}
    tape.dispatch("attention_token", split_grid, label="split", **sizes, **inputs, **splitting)
    lanes = math.gcd(quads, 8)
    tape.dispatch(
        "attention_merge",
        lambda extent: (quads // lanes * is_long(extent), heads.count, 1),
        projections=inputs["projections"] if heads.output_gate else None,
        LANES=lanes,
        SLICES=_MERGE_SLICES,
        STEPS=ceil_div(max_splits, _MERGE_SLICES),
        **{key: inputs[key] for key in ("HEAD", "HEADS", "STRIDE", "QUERY_STEP", "WINDOW")},
        **splitting,
        **results,
    )


def _cut_token(tuning: Tuning, heads: Heads, threads: int, rows: int, loads: int) -> dict[str, Any]:
    """Whole values to a workgroup. Rows give way to its memory first, then threads."""
    quads = heads.size // 4
    slices = max(min(threads, tuning.most_threads) // quads, 1)
    while not _fits(tuning, heads, rows, 7 * rows * slices * quads):
        rows, slices = (ceil_div(rows, 2), slices) if rows > 1 else (1, slices // 2)
    return {"THREADS": slices * quads, "ROWS": rows, "BATCH": math.gcd(quads, loads)}


def _fits(tuning: Tuning, heads: Heads, rows: int, own_words: int) -> bool:
    """Whether a kernel's own arrays fit in workgroup memory beside those of parts/heads.wgsl."""
    words = (rows + 2) * heads.size * 5 // 4 + 2 * rows + own_words
    return WORD_BYTES * words <= tuning.workgroup_bytes
