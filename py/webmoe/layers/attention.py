"""Grouped-query attention, with the variations that the architectures need."""

from typing import Any

from webmoe.errors import WebmoeError
from webmoe.gpu.buffers import Buffer, misshapen, round_up
from webmoe.gpu.kernels.attention import MAX_HEAD_SIZE, PAGE_KEYS, Heads, KvCache, Rope, attend
from webmoe.gpu.kernels.norms import Normed
from webmoe.gpu.tape import Tensor
from webmoe.layers.norm import norm_epsilon
from webmoe.layers.rope import head_size
from webmoe.layers.state import State
from webmoe.layers.weights import Weights


class Attention:
    """`variations` are fields of `Heads`. Norms, sinks and biases apply if the file has them."""

    def __init__(self, w: Weights, rope: Rope, **variations: Any) -> None:
        count = w.count("attention.head_count")
        size = variations.pop("size", None) or head_size(w)
        self.heads = Heads(
            count=count,
            kv_count=w.count("attention.head_count_kv", count),
            size=size,
            rope=rope,
            score_scale=variations.pop("score_scale", None) or size**-0.5,
            norms=w.optional_vector("attn_q_norm.weight", "attn_k_norm.weight"),
            epsilon=norm_epsilon(w),
            sinks=w.optional_vector("attn_sinks.weight"),
            **variations,
        )
        separate = ["attn_q", "attn_k", "attn_v"][: 3 - self.heads.keys_as_values]
        self.attn_qkv = w.linear(*(["attn_qkv"] if w.has("attn_qkv.weight") else separate))
        self.attn_output = w.linear("attn_output")
        self._check(w)

        # A ring needs room for the window and for the chunk that is written ahead of it.
        layout = w.layout
        needed = min(layout.context_tokens, self.heads.window_tokens + layout.chunk_tokens)
        capacity = round_up(needed, PAGE_KEYS)
        size_bytes = capacity * self.heads.kv_count * size * (2 if layout.half_cache else 4)
        keys, values = (Buffer(w.prefix + name, size_bytes) for name in ("keys", "values"))
        self.cache = KvCache(keys, values, capacity, layout.half_cache)
        is_ring = capacity < layout.context_tokens
        self.state = State((keys, values), layout.chunk_tokens if is_ring else None)

    def __call__(self, x: Normed, **epilogue: Any) -> Tensor:
        return self.attn_output(attend(self.attn_qkv(x), self.heads, self.cache), **epilogue)

    def _check(self, w: Weights) -> None:
        heads, matrix = self.heads, self.attn_qkv.matrix
        if heads.size % 4 or heads.size > MAX_HEAD_SIZE or heads.count % heads.kv_count:
            raise WebmoeError(
                "unsupported-model",
                f"This model has {heads.count} heads of size {heads.size} on {heads.kv_count} KV "
                f"heads. webmoe needs equal groups, and a multiple of 4 up to {MAX_HEAD_SIZE}.",
            )
        if matrix.rows != heads.projected_width:
            raise misshapen(
                f"{w.prefix}attn_q, k and v", f"{matrix.rows} rows", heads.projected_width
            )
        if heads.rope.dimensions > heads.size:
            raise misshapen("RoPE", "more dimensions than a head", heads.size)
        if heads.norms:
            heads.norms.sized(
                heads.size * (heads.count + heads.kv_count if heads.norm_spans_heads else 2)
            )
        if heads.sinks:
            heads.sinks.sized(heads.count)
