"""Each kernel against NumPy, at sizes that fill no tile."""

import math

from checks.rig import Rig, assert_close
from webmoe.gpu.buffers import round_up
from webmoe.gpu.dequantize import dequantize
from webmoe.gpu.kernels import attention as attending
from webmoe.gpu.kernels import norms, recurrent
from webmoe.gpu.kernels.gather import gather
from webmoe.gpu.kernels.mixture import Pool, Routing, mix_experts
from webmoe.gpu.kernels.products import Linear
from webmoe.weights.types import WEIGHT_TYPES

EPSILON = 0.01
HALF_CACHE_TOLERANCE = 3e-3


async def weight_type(tuning, name):
    """Three blocks to a row, or seven small ones, so that rows start at odd offsets."""
    async with Rig(tuning) as rig:
        import numpy as np

        columns = 768 if WEIGHT_TYPES[name].block_weights > 32 else 224
        matrix, [[values]] = rig.matrix([[(name, 37)]], columns)
        x = rig.normal(6, columns)
        assert_close(await rig.run(lambda _, x: Linear(matrix)(x), x), x @ values.T)
        [content] = await dequantize(rig.device, matrix, 0)
        found = np.frombuffer(content, "float32").reshape(-1, 32)
        # Group by group, so that those with small scales count too.
        scales = abs(values.reshape(found.shape)).max(-1, keepdims=True) + 1e-9
        assert_close(found / scales, values.reshape(found.shape) / scales)
        await _gathers(rig, matrix, values, transposed=False)


async def extreme_inputs(tuning):
    """Packed dots scale their input, which must not show. What is not finite must stay so."""
    async with Rig(tuning) as rig:
        import numpy as np

        matrix, [[values]] = rig.matrix([[("q4_0", 37)]], 96)
        x = rig.normal(7, 96) * [[1e-20], [1e20], [1], [1], [0], [1], [1]]
        x[2, 5], x[3, 16:48], x[5, 70], x[6, 70] = 3000, 0, np.nan, -np.inf
        found = await rig.run(lambda _, x: Linear(matrix)(x), x, singly=range(7))
        for row in range(4):
            assert_close(found[[row]], x[[row]] @ values.T)
        assert (found[4] == 0).all() and not np.isfinite(found[5:]).any()


async def gathers(name, rows, columns, transposed):
    async with Rig("own") as rig:
        matrix, [[values]] = rig.matrix([[(name, rows)]], columns, shards=2)
        await _gathers(rig, matrix, values.T if transposed else values, transposed)


async def _gathers(rig, matrix, table, transposed):
    ids = [*rig.random.permutation(len(table))]
    tape, _ = rig.tapes(len(ids))
    output = gather(tape, matrix, rig.constant(ids, "uint32"), 1.5, transposed)
    [player] = await rig.bind(tape)
    assert_close(await rig.play(player, {}, output, len(ids) - 3, position=3), 1.5 * table[ids[3:]])


async def product(tuning, halves, columns, tokens, shards, activation=None):
    """With every part of the epilogue, after a norm."""
    async with Rig(tuning) as rig:
        import numpy as np

        from webmoe.reference.layers import activate, rms_norm, sigmoid

        matrix, values = rig.matrix(halves, columns, shards)
        bias, weight = rig.normal(len(halves), 1, matrix.rows), rig.normal(columns) / 4
        linear = Linear(matrix, rig.constant(bias), activation)
        x, gate, residual = (rig.normal(tokens, width) for width in (columns, 1, matrix.rows))

        def record(_, x, gate, residual):
            normed = norms.Normed(x, rig.constant(weight), EPSILON)
            return linear(normed, scale=0.3, soft_cap=9, gate=gate, residual=residual)

        sums = rms_norm(x, weight, EPSILON) @ values[:, 0].transpose(0, 2, 1) + bias
        activated = activate(activation, *sums) if activation else sums[0]
        expected = residual + sigmoid(gate) * 9 * np.tanh(0.3 * activated / 9)
        assert_close(await rig.run(record, x, gate, residual), expected)


async def sandwich_norms(tuning, width):
    async with Rig(tuning) as rig:
        from webmoe.reference.layers import rms_norm

        weights, (x, y, residual) = rig.normal(4, width), rig.normal(3, 4, width)

        def record(_, x, y, residual):
            a, b, c, d = map(rig.constant, weights)
            first, second = norms.Normed(x, a, EPSILON), norms.Normed(y, b, EPSILON)
            inner = norms.add_normed_sum(residual, first, second, c, rig.constant([0.75]))
            return norms.add_normed(x, norms.Normed(inner, d, EPSILON))

        both = rms_norm(x, weights[0], EPSILON) + rms_norm(y, weights[1], EPSILON)
        inner = 0.75 * (residual + rms_norm(both, weights[2], EPSILON))
        expected = x + rms_norm(inner, weights[3], EPSILON)
        assert_close(await rig.run(record, x, y, residual), expected)


async def mixture(tuning, experts, used, tokens, shards, options):
    """Router logits are whole numbers, so they tie, and nearly all tokens choose one expert."""
    async with Rig(tuning) as rig:
        import numpy as np

        from webmoe.reference import mixture as reference
        from webmoe.reference.layers import rms_norm

        width, inner, slot_of = 96, 32 if experts > 100 else 160, rig.random.permutation(experts)
        halves = [[("q4_0", inner)], [("q8_0", inner)]]
        gate_up, (gates, ups) = rig.matrix(halves, width, shards, slot_of.tolist())
        down, [downs] = rig.matrix([[("q5_1", width)]], inner, shards, slot_of.tolist())
        sizes = {
            "gate_up_bias": 2 * experts * inner,
            "down_bias": experts * width,
            "selection_bias": experts,
            "expert_scales": experts,
        }
        given = {key: rig.normal(size) / 3 for key, size in sizes.items() if options.pop(key, None)}
        constants = {key: rig.constant(values) for key, values in given.items()}
        pool = Pool(
            0,
            Linear(gate_up, constants.pop("gate_up_bias", None), "SWIGLU"),
            Linear(down, constants.pop("down_bias", None)),
            rig.constant(slot_of, "uint32"),
        )
        routing, weight = Routing(used, **options, **constants), rig.normal(width) / 4
        x, residual = rig.normal(2, tokens, width)
        logits = rig.normal(tokens, experts).round() + 0.0  # no negative zeros
        logits[:, experts // 2] += 4

        def record(_, x, logits, residual):
            normed = norms.Normed(x, rig.constant(weight), EPSILON)
            return mix_experts(pool, routing, normed, logits, 0.6, residual)

        chosen, shares = reference.route(
            logits, routing, given.get("selection_bias"), given.get("expert_scales")
        )
        biases = given.get("gate_up_bias"), given.get("down_bias")
        results = [
            [reference.expert(row, e, gates[e], ups[e], downs[e], *biases, "SWIGLU") for e in ids]
            for row, ids in zip(rms_norm(x, weight, EPSILON), chosen, strict=True)
        ]
        expected = residual + 0.6 * reference.combine(np.array(results), shares)
        assert_close(await rig.run(record, x, logits, residual, singly=(0, 1, 2)), expected)


async def attention(tuning, shape, tokens, chunk, singly, options):
    """`shape` is heads, KV heads, their size, and the dimensions that turn."""
    async with Rig(tuning) as rig:
        import numpy as np

        from checks import references

        count, kv_count, size, turning = shape
        half, adjacent_pairs = options.pop("half", False), options.pop("adjacent_pairs", False)
        norm_count = size * (count + kv_count if options.get("norm_spans_heads") else 2)
        weights = 1 + rig.normal(norm_count) / 4 if options.pop("norms", False) else None
        sinks = 3 + rig.normal(count) if options.pop("sinks", False) else None
        turns = (3000 ** -np.linspace(0, 1, turning // 2) / math.tau * 2**32).round()
        heads = attending.Heads(
            count,
            kv_count,
            size,
            attending.Rope(rig.constant(turns, "uint32"), adjacent_pairs, 1.1),
            score_scale=1.5 / size**0.5,
            norms=None if weights is None else rig.constant(weights),
            sinks=None if sinks is None else rig.constant(sinks),
            epsilon=EPSILON,
            **options,
        )
        capacity = round_up(min(tokens, heads.window_tokens + chunk), attending.PAGE_KEYS)
        size_bytes = capacity * kv_count * size * (2 if half else 4)
        cache = attending.KvCache(rig.buffer(size_bytes), rig.buffer(size_bytes), capacity, half)
        x = rig.normal(tokens, heads.projected_width)
        found = await rig.run(
            lambda _, x: attending.attend(x, heads, cache), x, capacity=chunk, singly=singly
        )
        expected = references.attention(x, heads, turns * math.tau / 2**32, weights, sinks)
        assert_close(found, expected, HALF_CACHE_TOLERANCE if half else 1e-4)


async def short_convolution(tuning):
    async with Rig(tuning) as rig:
        from checks import references

        channels = 300
        x, taps = rig.normal(12, 3 * channels), rig.normal(channels, 4)
        held = rig.constant(taps), channels, rig.buffer(2 * 3 * channels * 4)
        found = await rig.run(
            lambda _, x: recurrent.convolve(x, *held, gated=True), x, singly=(1, 4, 5)
        )
        b, c, signal = x.reshape(len(x), 3, -1).transpose(1, 0, 2)
        assert_close(found, c * references.convolve(b * signal, taps))


async def delta_rule(tuning, size):
    async with Rig(tuning) as rig:
        from checks import references
        from webmoe.reference.layers import sigmoid

        gates, norm = rig.normal(12), rig.normal(size)
        gates[:6] = -abs(gates[:6]) / 4
        rule = recurrent.DeltaRule(2, 6, size, rig.constant(gates), rig.constant(norm), EPSILON)
        x, taps = rig.normal(21, rule.channels + 6 * (size + 2)), rig.normal(rule.channels, 3)
        held = rig.constant(taps), rule.channels, rig.buffer(2 * 2 * rule.channels * 4)
        memory = rig.buffer(2 * 6 * size**2 * 4)

        def record(_, x):
            return recurrent.delta_rule(recurrent.convolve(x, *held, gated=False), x, rule, memory)

        mixed = references.convolve(x[:, : rule.channels], taps)
        expected = references.delta_rule(mixed * sigmoid(mixed), x, rule, gates, norm)
        assert_close(await rig.run(record, x, capacity=7, singly=(9, 10, 20)), expected)
