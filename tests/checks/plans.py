"""Execution plans, the guard and its fallback, and what a request can watch."""

from checks.engines import (
    answer_of,
    complete,
    fetch_arrays,
    forget,
    fresh,
    lay_out,
    oracle,
    refusal,
    shared,
    tokens_of,
    url_of,
)
from checks.models import F16_CACHE_TOLERANCE, F32_TOLERANCE, logit_error

SCHEDULES = [
    {"command_batching": False, "chunk_tokens": 1},
    {"multi_token": False, "chunk_tokens": 17},
    {"batch_tokens": 3, "readback_interval": 4, "ring_size": 1},
    {"batch_tokens": 64, "stop_check": "batch"},
    {"batch_tokens": 1, "ring_size": 8},
    {"pass_layers": 1, "guard": False},
]


async def scheduling(name):
    """Past position 64, where the ring of records wraps."""
    engine, (prompt, _) = await shared(name), await oracle(name)
    expected = await answer_of(engine, prompt, 26)
    for plan in SCHEDULES:
        forget(engine)
        assert await answer_of(engine, prompt, 26, plan=plan) == expected, plan
        assert plan.items() <= (await engine.plan(plan)).items()
    [choice] = (await complete(engine, prompt, 26, plan={"max_tokens": 3}))["choices"]
    assert (choice["token_ids"], choice["finish_reason"]) == (expected[0][:3], "length")

    for wrong, param in [
        ({"plan": {"ring_size": 0}}, "plan.ring_size"),
        ({"probes": [{"stage": "router", "layers": [99]}]}, "probes.layers"),
        ({"probes": {}}, "probes"),
        ({"return_logits": "no"}, "return_logits"),
    ]:
        assert (await refusal(complete(engine, prompt, 1, **wrong))).param == param


async def _logits_under(engine, name, plan):
    expected = await fetch_arrays(url_of(f"{name}.npz"))
    prompt, tokens = expected["prompt"], expected["tokens"].tolist()
    watched = {"return_logits": True, "return_routing": True, "plan": plan}
    answer = await complete(engine, prompt, len(tokens), **watched)
    assert answer["choices"][0]["token_ids"] == tokens
    assert logit_error(answer["logits"], expected["logits"]) < F16_CACHE_TOLERANCE
    assert (answer["routing"]["experts"] == expected["experts"][:-1]).all()
    return answer


async def vector_path(name):
    engine, plan = await shared(name), {"kernel_path": "vector"}
    await lay_out(engine, expert_slots=engine.info["experts"] - 2)
    await _logits_under(engine, name, plan)


async def cpu_routing(name):
    engine, plan = await shared(name), {"routing": "cpu"}
    await lay_out(engine, expert_slots=engine.info["expertsUsed"])

    async def cache():
        return (await engine.stats())["dequantizedCache"]

    on_gpu = await _logits_under(engine, name, {})
    on_cpu = await _logits_under(engine, name, plan)
    assert abs(on_cpu["routing"]["weights"] - on_gpu["routing"]["weights"]).max() < 5e-3
    full, experts = await cache(), on_cpu["routing"]["experts"]
    assert full["misses"] == sum(len(set(layer.flat)) for layer in experts.transpose(1, 0, 2))
    assert full["hits"] > 0

    await engine.set_dequantized_cache(cap := full["sizeBytes"] // 3)
    prompt, tokens = await oracle(name)
    assert await tokens_of(engine, prompt, 3, plan=plan) == tokens[:3]
    capped = await cache()
    assert 0 < capped["sizeBytes"] <= capped["maxBytes"] == cap
    assert capped["misses"] > full["misses"]
    await engine.clear_dequantized_cache()
    assert (await cache())["sizeBytes"] == 0


async def probes(name):
    """For a model with no scales and no shared expert, whose stages then add up to its output."""
    engine, expected = await shared(name), await fetch_arrays(url_of(f"{name}.npz"))
    import numpy as np

    stages = ("embedding", "attention", "router", "experts", "layer_output", "logits")
    positions = [0, 17, 40, 42]  # in a chunk, at the end of the prompt, and in the output
    asked = [{"stage": stage, "tokens": positions, "values": True} for stage in stages]
    asked.append({"stage": "experts", "layers": [1], "tokens": [17]})
    answer = await complete(engine, expected["prompt"], 4, probes=asked, return_routing=True)
    [summary] = [probe for probe in answer["probes"] if "values" not in probe]
    answer["probes"].remove(summary)
    seen = {(p["stage"], p["layer"], p["token"]): p["values"] for p in answer["probes"]}
    layers = range(engine.info["layers"])
    assert len(seen) == len(answer["probes"]) == len(positions) * (2 + 4 * len(layers))

    for at in positions:
        x = seen["embedding", None, at]
        for layer in layers:
            x = x + seen["attention", layer, at] + seen["experts", layer, at]
            assert np.allclose(x, seen["layer_output", layer, at], atol=1e-4)
            router, chosen = seen["router", layer, at], expected["experts"][at, layer]
            assert (np.argsort(-router)[: len(chosen)] == chosen).all()
            shares = np.exp(router[chosen]) / np.exp(router).sum()
            assert np.allclose(answer["routing"]["weights"][at, layer], shares, atol=1e-5)
        logits = seen["logits", None, at][None]
        assert logit_error(logits, expected["logits"][at:]) < F16_CACHE_TOLERANCE
    row = seen["experts", 1, 17]
    found = [summary[key] for key in ("min", "max", "mean", "zeros", "nans", "infinities")]
    assert np.allclose(found, [row.min(), row.max(), row.mean(), 0, 0, 0], atol=1e-6)


async def profile(name):
    engine, (prompt, tokens) = await shared(name), await oracle(name)
    await tokens_of(engine, prompt, 1)
    times = await engine.profile(prompt_tokens=20)
    assert all(sum(kernel["microseconds"] for kernel in part) > 0 for part in times.values())
    assert await tokens_of(engine, prompt, len(tokens)) == tokens


async def _transitions(engine):
    plan = (await engine.stats())["plan"]
    return plan["active"], plan["guardTrips"], plan["toFallback"], plan["toPrimary"]


async def overflow(name):
    """Its values pass f16's range. The first trip comes in prefill, the second in decoding."""
    expected, (prompt, tokens) = await fetch_arrays(url_of(f"{name}.npz")), await oracle(name)
    async with fresh(name) as engine:
        answer = await complete(engine, prompt, len(tokens), return_logits=True)
        assert answer["choices"][0]["token_ids"] == tokens
        assert len(answer["logits"]) == len(prompt) + len(tokens) - 1
        assert logit_error(answer["logits"], expected["logits"]) < F32_TOLERANCE
        short = await tokens_of(engine, prompt[:1], 5)
        assert await _transitions(engine) == ("fallback", 1, 1, 0)
        assert (await engine.plan())["kv_cache"] == "f32"

        await engine.reset_fallback()
        assert await tokens_of(engine, prompt[:1], 5) == short
        assert await _transitions(engine) == ("fallback", 2, 2, 1)

        # What an unguarded request left in the cache must not be reused.
        await engine.reset_fallback()
        assert await tokens_of(engine, prompt, len(tokens), plan={"guard": False}) != tokens
        assert await _transitions(engine) == ("primary", 2, 2, 2)
        answer = await complete(engine, prompt, len(tokens))
        assert answer["choices"][0]["token_ids"] == tokens
        assert answer["usage"]["prompt_tokens_details"]["cached_tokens"] == 0


async def not_finite(name):
    async with fresh(name) as engine:
        assert (await refusal(tokens_of(engine, [5, 6], 3))).code == "not-finite"
        unguarded = {"plan": {"guard": False}, "probes": [{"stage": "logits", "tokens": [1]}]}
        [summary] = (await complete(engine, [5, 6], 1, **unguarded))["probes"]
        assert summary["nans"] == 1 and summary["min"] < summary["max"]


async def threshold(name):
    """Lowers it until the first token only just passes, so that the trip comes in mid-reply."""
    engine, (prompt, _) = await shared(name), await oracle(name)
    await lay_out(engine, expert_slots=engine.info["experts"] - 2)
    request = {"prompt": prompt[:1], "temperature": 1, "seed": 1, "frequency_penalty": 2}
    expected, low, high = await tokens_of(engine, count=20, **request), 0, 16
    for _ in range(6):
        middle = (low + high) / 2
        await tokens_of(engine, count=1, plan={"guard_threshold": middle}, **request)
        tripped = (await _transitions(engine))[0] == "fallback"
        low, high = (middle, high) if tripped else (low, middle)
        await engine.reset_fallback()

    await tokens_of(engine, count=1, **request)
    await lay_out(engine, expert_slots=engine.info["experts"] - 2)
    plan, tokens, precisions = {"guard_threshold": high, "pass_layers": 30}, [], []
    async for chunk in await complete(engine, count=20, plan=plan, stream=True, **request):
        tokens += chunk["choices"][0]["token_ids"]
        precisions.append((await _transitions(engine))[0])
    assert tokens == expected and (precisions[0], precisions[-1]) == ("primary", "fallback")


async def limited_fallback(name):
    engine, (prompt, tokens) = await shared(name), await oracle(name)
    _, trips, entries, returns = await _transitions(engine)
    await engine.activate_fallback(7)
    assert await tokens_of(engine, prompt, 3) == tokens[:3]
    assert (await engine.stats())["plan"]["fallbackTokensLeft"] == 4
    assert await tokens_of(engine, prompt, len(tokens)) == tokens
    assert await _transitions(engine) == ("primary", trips, entries + 1, returns + 1)

    stop = (await complete(engine, prompt, 4))["choices"][0]["text"].strip("\ufffd")
    await engine.activate_fallback(20)
    stopped = await tokens_of(engine, prompt, 20, stop=stop, plan={"batch_tokens": 16})
    assert (await engine.stats())["plan"]["fallbackTokensLeft"] == 20 - len(stopped) > 14
    await engine.reset_fallback()
