"""Fewer slots than experts, and budgets."""

from collections import Counter
from dataclasses import replace
from random import Random
from unittest.mock import patch

from checks.engines import (
    PLENTY_BYTES,
    answer_of,
    cancelled,
    complete,
    forget,
    fresh,
    lay_out,
    needs,
    one_device,
    oracle,
    random_ids,
    refusal,
    shared,
    tokens_of,
)
from checks.faults import spying
from webmoe.decode import replay

SAMPLED = {"temperature": 1.2, "top_p": 0.95, "repetition_penalty": 1.2, "frequency_penalty": 0.5}


def _random_plan(random):
    return {
        "pass_layers": random.choice([None, 1, 2, 3, 7, 40]),
        "batch_tokens": random.choice([None, 1, 3]),
        "ring_size": random.randint(1, 4),
        "chunk_tokens": random.choice([None, 7, 33]),
        "command_batching": random.random() < 0.8,
    }


async def same_as_resident(name, seed, software_rounds):
    """To the last bit: at every slot count, and at budgets, whatever was cut short before."""
    engine, random, need = await shared(name), Random(seed), await needs(name)
    software = (await engine.stats())["gpu"]["software"]
    slots = list(range(engine.info["expertsUsed"], engine.info["experts"] + 1))
    trials = []
    for slot_count in [*slots, None, None] * (software_rounds if software else 4):
        request = {
            "prompt": random_ids(random, random.choice([1, 2, 9, 40, 90])),
            "count": random.randint(1, 14),
            "seed": random.getrandbits(32),
            **random.choice([{}, SAMPLED]),
        }
        trials.append((slot_count, request, await answer_of(engine, **request)))

    before = (await engine.stats())["experts"]
    for slot_count, request, expected in trials:
        if slot_count:
            await lay_out(engine, expert_slots=slot_count, embedding_on_host=random.random() < 0.3)
        else:
            budget = random.randint(need["minimumGpuBytes"], need["residentGpuBytes"])
            await cancelled(engine.set_gpu_memory(budget), random.randrange(12))
        if random.random() < 0.5:
            await engine.clear_experts()
        for _ in range(random.randrange(3)):
            wait = random.randrange(random.choice([10, 60]))
            await cancelled(answer_of(engine, **request, plan=_random_plan(random)), wait)
        plan = _random_plan(random)
        # These models have too few layers to doubt their guesses otherwise.
        with patch.multiple(replay, _MANY_MIXTURES=random.choice([2, 12]), _DOUBTED_SHARE=0.5):
            answer = await answer_of(engine, **request, plan=plan)
        assert answer == expected, (slot_count, plan, request)
    after = (await engine.stats())["experts"]
    assert after["misses"] > before["misses"] and after["evictions"] > before["evictions"]


async def across_a_change_of_kernel(name):
    """Attention is split from 64 keys on here, and rounds differently then."""
    with one_device():
        async with fresh(name) as engine:
            program = engine._machine.program
            short_values = 64 * program.model.layers[0].mixer.heads.size
            await lay_out(engine, tuning=replace(program.layout.tuning, short_values=short_values))
            request = {"prompt": random_ids(Random(0), 61), "count": 6}
            expected = await answer_of(engine, **request)
            await lay_out(engine, expert_slots=engine.info["expertsUsed"])
            assert await answer_of(engine, **request, plan={"pass_layers": 40}) == expected


async def in_small_batches(name):
    """A real model's misses fill several staging buffers, and layers are played between them."""
    prompt, expected = await oracle(name)
    load, early_plays = replay.Replay.load, []

    async def spy(self, *arguments, **options):
        before = self.step
        await load(self, *arguments, **options)
        early_plays.append(self.step > before)

    with (
        one_device(),
        patch("webmoe.gpu.upload._RINGS", [(2**14, 3)]),
        patch("webmoe.gpu.player._LEG_LAYERS", 1),
        patch.object(replay.Replay, "load", spy),
    ):
        async with fresh(name) as engine:
            await lay_out(engine, expert_slots=engine.info["expertsUsed"])
            plan = {"pass_layers": 40}
            assert await tokens_of(engine, prompt, len(expected), plan=plan) == expected
    assert any(early_plays)


async def once_to_a_chunk(name):
    engine = await shared(name)
    await lay_out(engine, expert_slots=engine.info["expertsUsed"])
    pager, chunks = engine._machine.pager, []
    load = pager._load

    async def counting(loads, *arguments, **options):
        if chunks:
            chunks[-1].update((each.mixture, e) for each in loads for e in each.experts)
        await load(loads, *arguments, **options)

    with patch.object(pager, "_load", counting):
        await complete(
            engine,
            random_ids(Random(0), 100),
            1,
            plan={"chunk_tokens": 45},
            on_progress=lambda _: chunks.append(Counter()),
        )
    whole_chunks = chunks[:2]  # the loads of the last token count with the third
    assert all(set(loads.values()) == {1} for loads in whole_chunks), chunks
    assert all(
        len(loads) > len(pager.tables) * engine.info["expertsUsed"] for loads in whole_chunks
    )


async def budget_is_kept(name):
    """By the sizes that `createBuffer` is given, as the budget changes on a live engine."""
    (prompt, tokens), need = await oracle(name), await needs(name)
    least, most = need["minimumGpuBytes"], need["residentGpuBytes"]
    assert (await refusal(fresh(name, gpu_memory=least - 1).__aenter__())).code == "does-not-fit"
    with spying() as spy:
        async with fresh(name, gpu_memory=least) as engine:
            seen = []
            for budget in (least, (least + most) // 2, most, least):
                await engine.set_gpu_memory(budget)
                assert await tokens_of(engine, prompt, len(tokens)) == tokens
                await tokens_of(engine, range(100), 12, plan={"ring_size": 8, "pass_layers": 40})
                assert spy.peakBytes <= max([budget, *(each for each, *_ in seen)])
                assert spy.liveBytes <= budget
                plan = await engine.plan()
                seen.append((budget, plan["expert_slots"], plan["embedding"]))
            assert seen[0][1:] == seen[3][1:] == (need["expertsUsed"], "cpu")
            assert seen[2][1:] == (need["experts"], "gpu")

            assert await cancelled(engine.set_gpu_memory(most), 0)
            await engine.set_gpu_memory(least)
            assert spy.liveBytes <= least
            assert (await refusal(engine.set_gpu_memory(least - 1))).code == "does-not-fit"
            assert (await refusal(engine.activate_fallback())).code == "does-not-fit"
            assert (await engine.stats())["gpu"]["budgetBytes"] == least
            assert await tokens_of(engine, prompt, len(tokens)) == tokens


async def counts(name):
    """After `clear_experts`, the slots and the counters follow the routing."""
    engine, (prompt, _) = await shared(name), await oracle(name)
    await engine.clear_experts()
    await refusal(engine.set_gpu_memory(1))  # which changes nothing
    before = (await engine.stats())["experts"]
    assert before["resident"] == 0
    answer = await complete(engine, prompt[:2], 2, return_routing=True)
    experts, after = answer["routing"]["experts"], (await engine.stats())["experts"]
    for index, layer in enumerate((await engine.expert_map())["layers"]):
        on_gpu = {expert for expert, tier in enumerate(layer["tiers"]) if tier == "g"}
        assert on_gpu == set(experts[:, index].flat) and set(layer["tiers"]) <= {"g", "d"}
        assert layer["used"] == experts[-1, index].tolist()
    assert after["misses"] - before["misses"] == after["resident"]
    assert after["hits"] - before["hits"] == experts.size - after["resident"]
    assert after["bytesUploaded"] > before["bytesUploaded"]

    forget(engine)
    await tokens_of(engine, prompt[:2], 2)
    again = (await engine.stats())["experts"]
    assert (again["misses"], again["hits"]) == (after["misses"], after["hits"] + experts.size)
    await engine.set_gpu_memory(PLENTY_BYTES)
    assert (await engine.stats())["experts"]["resident"] == after["total"]


async def hot_experts_return(name):
    """One token, over and over, wants the same few experts."""
    with one_device():
        async with fresh(name, expert_slots=4) as engine:
            answer = await complete(engine, [300] * 120, 1, return_routing=True)
        async with fresh(name, expert_slots=4) as engine:
            layers = (await engine.expert_map())["layers"]
    hot = []
    for index, layer in enumerate(layers):
        uses = Counter(answer["routing"]["experts"][:, index].ravel().tolist())
        hot += [(expert, layer["tiers"][expert]) for expert in uses if uses[expert] > 100]
    assert max(hot)[0] >= 4 and {tier for _, tier in hot} == {"g"}, hot
