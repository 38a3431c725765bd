"""Layers that keep a state in place of a KV cache. Each state has two copies: see the cursor."""

from typing import NamedTuple

from webmoe.gpu.buffers import WORD_BYTES, Buffer, Constant, ceil_div
from webmoe.gpu.tape import CURSOR, Tensor


class DeltaRule(NamedTuple):
    key_heads: int
    value_heads: int
    head_size: int
    gates: Constant  # each value head's decay rate, then each one's time-step bias
    norm: Constant
    epsilon: float

    @property
    def channels(self) -> int:
        """Of the queries, keys and values together."""
        return (2 * self.key_heads + self.value_heads) * self.head_size


def convolve(x: Tensor, taps: Constant, channels: int, state: Buffer, gated: bool) -> Tensor:
    tape, threads = x.tape, x.tape.tuning.threads
    output = tape.tensor(channels)
    tape.dispatch(
        "convolve",
        lambda extent: (ceil_div(channels, threads), extent.tokens, 1),
        cursor=CURSOR,
        input=x,
        taps=taps,
        state=state,
        output=output,
        CHANNELS=channels,
        STRIDE=x.width,
        TAPS=taps.size_bytes // (channels * WORD_BYTES),
        GATED=gated,
        THREADS=threads,
    )
    return output


def delta_rule(mixed: Tensor, projections: Tensor, rule: DeltaRule, state: Buffer) -> Tensor:
    output = mixed.tape.tensor(rule.value_heads * rule.head_size)
    mixed.tape.dispatch(
        "delta_rule",
        lambda _: (rule.value_heads, 1, 1),
        cursor=CURSOR,
        mixed=mixed,
        projections=projections,
        gates=rule.gates.sized(2 * rule.value_heads),
        norm=rule.norm.sized(rule.head_size),
        state=state,
        output=output,
        KEY_HEADS=rule.key_heads,
        VALUE_HEADS=rule.value_heads,
        HEAD=rule.head_size,
        QUADS=rule.head_size // 4,
        STRIDE=projections.width,
        EPSILON=rule.epsilon,
    )
    return output
