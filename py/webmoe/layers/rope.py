"""Rotary position embeddings: how fast each pair of dimensions turns."""

import math
from array import array
from collections.abc import Callable, Sequence

from webmoe.errors import WebmoeError
from webmoe.gpu.buffers import WORD_BYTES, Constant, misshapen
from webmoe.gpu.kernels.attention import MAX_HEAD_SIZE, Rope
from webmoe.layers.weights import Weights


def head_size(w: Weights) -> int:
    even_share = w.count("embedding_length") // w.count("attention.head_count")
    return w.count("attention.key_length", even_share)


def rope(
    w: Weights, *, adjacent_pairs: bool = False, suffix: str = "", round_ramp: bool = True
) -> Rope:
    """`suffix` picks a second set of keys, to which neither scaling nor `rope_freqs` applies."""
    dimensions = w.count(f"rope.dimension_count{suffix}", head_size(w), least=2)
    if dimensions % 2 or dimensions > MAX_HEAD_SIZE:
        raise misshapen("rope.dimension_count", f"the value {dimensions}", "an even head size")
    base = w.number(f"rope.freq_base{suffix}", 10_000)
    if base <= 1:
        raise misshapen("rope.freq_base", f"the value {base:g}", "more than 1")
    pairs = range(dimensions // 2)
    radians = [base ** (-2 * pair / dimensions) for pair in pairs]
    scale, divisors = 1.0, []
    if not suffix:
        slowdown, scale = _scaling(w, dimensions, base, round_ramp)
        radians = [rate * slowdown(pair) for pair, rate in enumerate(radians)]
        if w.has("rope_freqs.weight"):
            divisors = list(w.vector("rope_freqs.weight").sized(len(pairs)).sources)

    def turns(divisor: Sequence[float] = (1.0,) * len(pairs)) -> bytes:
        if not all(each > 0 for each in divisor):
            raise misshapen("rope_freqs", "zero, NaN or a negative value", "positive ones")
        rates = [rate / each / math.tau for rate, each in zip(radians, divisor, strict=True)]
        return array("I", [round(rate * 2**32) % 2**32 for rate in rates]).tobytes()

    table = Constant(f"rope{suffix}", len(pairs) * WORD_BYTES, divisors, turns)
    return Rope(table, adjacent_pairs, scale)


def _scaling(
    w: Weights, dimensions: int, base: float, round_ramp: bool
) -> tuple[Callable[[int], float], float]:
    """The factor on each pair's rate, and the one on cosine and sine."""
    kind = w.setting("rope.scaling.type", "linear")
    factor = w.number("rope.scaling.factor", w.number("rope.scale_linear", 1))
    scale = w.number("rope.scaling.attn_factor", 1)
    if kind in ("none", "linear"):
        return lambda _: 1 / factor if kind == "linear" else 1, scale
    if kind != "yarn":
        raise WebmoeError(
            "unsupported-model",
            f"This model scales RoPE by {kind!r:.40}; webmoe has linear and yarn.",
        )

    # YaRN leaves the pairs that turn often within the trained context, and slows the others.
    trained = w.count("rope.scaling.original_context_length", w.count("context_length"))

    def pair_that_turns(times: float) -> float:
        return dimensions * math.log(trained / (math.tau * times)) / (2 * math.log(base))

    low = pair_that_turns(w.number("rope.scaling.yarn_beta_fast", 32))
    high = pair_that_turns(w.number("rope.scaling.yarn_beta_slow", 1))
    if round_ramp:
        low, high = math.floor(low), math.ceil(high)
    low, high = max(low, 0), min(high, dimensions - 1)

    def slowdown(pair: int) -> float:
        ramp = min(max((pair - low) / max(high - low, 0.001), 0), 1)
        return 1 - ramp + ramp / factor

    return slowdown, scale * (1 + 0.1 * math.log(factor))
