"""Attention: from the stacked projections to the attended heads."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from webmoe.gpu.buffers import CHUNK_BYTES, WORD_BYTES, Buffer, Constant, ceil_div
from webmoe.gpu.tape import CURSOR, Extent, Tape, Tensor

MAX_HEAD_SIZE = 512
NO_WINDOW = 2**30


class Rope(NamedTuple):
    turns: Constant  # one word for each pair of the dimensions that turn
    adjacent_pairs: bool
    scale: float


class KvCache(NamedTuple):
    keys: Buffer
    values: Buffer
    capacity: int  # positions; a ring if that is less than the context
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
        "turns": heads.rope.turns,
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
        "ROTARY": 2 * heads.rope.turns.size_bytes // WORD_BYTES,
        "ADJACENT_PAIRS": heads.rope.adjacent_pairs,
        "ROPE_SCALE": float(heads.rope.scale),
        "CAPACITY": cache.capacity,
        "HALF_CACHE": cache.half,
        "WINDOW": heads.window_tokens,
        "SCORE_SCALE": float(heads.score_scale),
    }
    results = {"output": output, "sinks": heads.sinks, "OUTPUT_GATE": heads.output_gate}
    (_for_chunk if tape.tiled else _for_token)(tape, heads, inputs, results)
    return output


def _for_chunk(tape: Tape, heads: Heads, inputs: dict[str, Any], results: dict[str, Any]) -> None:
    tape.dispatch(
        "cache_write",
        lambda extent: (heads.kv_count, extent.tokens, 1),
        tripped=tape.tripped,
        ROWS=0,
        FRESH=True,
        THREADS=min(tape.tuning.threads, heads.size // 2),
        **inputs,
    )
    sizes = _cut(tape, heads, tape.tuning.attention_threads, tape.tuning.attention_rows)
    sharing = heads.count // heads.kv_count
    tape.dispatch(
        "attention",
        lambda extent: (ceil_div(extent.tokens * sharing, sizes["ROWS"]), heads.kv_count, 1),
        FRESH=False,
        **sizes,
        **inputs,
        **results,
    )


def _for_token(tape: Tape, heads: Heads, inputs: dict[str, Any], results: dict[str, Any]) -> None:
    """Few keys: one dispatch, with a workgroup to a head. Many: split them, and merge."""
    tuning, sharing = tape.tuning, heads.count // heads.kv_count
    inputs |= {"tripped": tape.tripped, "FRESH": True}

    def is_long(extent: Extent) -> bool:
        return min(extent.keys, heads.window_tokens) > tuning.short_keys

    tape.dispatch(
        "attention",
        lambda extent: (sharing * (not is_long(extent)), heads.kv_count, 1),
        **_cut(tape, heads, tuning.short_threads, 1),
        **inputs,
        **results,
    )
    if min(inputs["CAPACITY"], heads.window_tokens) <= tuning.short_keys:
        return

    sizes = _cut(tape, heads, tuning.attention_threads, min(sharing, tuning.attention_rows))
    quads = heads.size // 4
    partials = Buffer("partials", heads.count * tuning.max_splits * (quads + 1) * CHUNK_BYTES)

    def split_grid(extent: Extent) -> tuple[int, int, int]:
        blocks = ceil_div(min(extent.keys, heads.window_tokens), sizes["THREADS"])
        splits = ceil_div(blocks, ceil_div(blocks, tuning.max_splits))
        return ceil_div(sharing, sizes["ROWS"]) * is_long(extent), heads.kv_count, splits

    splitting: dict[str, Any] = {"partials": partials, "MAX_SPLITS": tuning.max_splits}
    tape.dispatch("attention", split_grid, label="split", **sizes, **inputs, **splitting)
    lanes = math.gcd(quads, 8)
    tape.dispatch(
        "attention_merge",
        lambda extent: (quads // lanes * is_long(extent), heads.count, 1),
        projections=inputs["projections"] if heads.output_gate else None,
        LANES=lanes,
        SLICES=16,
        **{key: inputs[key] for key in ("HEAD", "HEADS", "STRIDE", "QUERY_STEP", "WINDOW")},
        **splitting,
        **results,
    )


def _cut(tape: Tape, heads: Heads, threads: int, rows: int) -> dict[str, Any]:
    """As many of `rows` as fit in workgroup memory."""
    threads = max(threads, heads.size // 4)

    def words(rows: int) -> int:
        return (rows + 2) * heads.size * 5 // 4 + (4 * ceil_div(rows, 4) + 1) * threads + rows

    while WORD_BYTES * words(rows) > tape.tuning.workgroup_bytes:
        rows = ceil_div(rows, 2)
    return {
        "THREADS": threads,
        "ROWS": rows,
        "PACKS": ceil_div(rows, 4),
        "BATCH": math.gcd(heads.size // 4, tape.tuning.attention_loads),
    }
