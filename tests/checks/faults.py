"""What goes wrong with a GPU, brought about on purpose."""

import asyncio
import gc
from contextlib import contextmanager
from dataclasses import replace
from importlib.resources import files
from unittest.mock import patch

from pyodide.code import run_js
from pyodide_js import _module

from checks.engines import (
    PLENTY_BYTES,
    cancelled,
    complete,
    disturbed,
    fresh,
    lay_out,
    load,
    oracle,
    refusal,
    shared,
    tokens_of,
)


@contextmanager
def spying():
    spy = run_js((files("checks") / "gpu_spy.js").read_text())
    try:
        yield spy
    finally:
        spy.leave()


async def no_gpu(name):
    with spying() as spy:
        for adapter_only, code, advice in ((0, "no-webgpu", "https"), (1, "no-adapter", "accel")):
            spy.hideGpu(adapter_only)
            error = await refusal(load(name))
            assert error.code == code and advice in str(error)


async def default_limits(name):
    prompt, tokens = await oracle(name)
    with spying() as spy:
        async with fresh(name, gpu_features=[]) as engine:
            assert await tokens_of(engine, prompt, len(tokens)) == tokens
            [device], gpu = spy.devices, (await engine.stats())["gpu"]
    limits = device.limits
    assert limits.maxStorageBufferBindingSize == 128 * 2**20
    assert limits.maxStorageBuffersPerShaderStage == 8
    assert limits.maxComputeWorkgroupStorageSize == 16_384
    assert limits.maxComputeInvocationsPerWorkgroup == 256
    assert not device.features.has("shader-f16") and not device.features.has("subgroups")
    assert gpu["name"] != "unnamed GPU"


async def failed_allocations(name):
    prompt, tokens = await oracle(name)
    with spying() as spy:
        spy.failedAllocations = 1
        async with fresh(name) as engine:
            stats = await engine.stats()
            assert stats["experts"]["slotsPerLayer"] < engine.info["experts"]
            assert stats["gpu"]["usedBytes"] <= stats["gpu"]["budgetBytes"] < 2**30
            assert await tokens_of(engine, prompt, len(tokens)) == tokens

            spy.failedAllocations = 100
            error = await refusal(engine.set_gpu_memory(PLENTY_BYTES))
            assert error.code == "out-of-memory" and " GB " in str(error)
            spy.failedAllocations = 0
            assert await tokens_of(engine, prompt, len(tokens)) == tokens
        assert spy.liveBytes == 0


async def device_loss(name):
    """While experts stream in, between two tokens, and while idle. Nothing is fetched again."""
    prompt, tokens = await oracle(name)
    with spying() as spy:

        def lose():
            spy.devices[-1].destroy()

        async with fresh(name, expert_slots=3) as engine:
            assert await disturbed(tokens_of(engine, prompt, len(tokens)), 25, lose) == tokens
            fetched, streamed = (await engine.stats())["bytesFetched"], []
            async for chunk in await complete(engine, prompt, len(tokens), stream=True):
                if not streamed:
                    lose()
                streamed += chunk["choices"][0]["token_ids"]
            assert streamed == tokens
            lose()
            assert (await refusal(engine.set_gpu_memory(1))).code == "does-not-fit"
            await engine.set_gpu_memory(PLENTY_BYTES)
            assert await tokens_of(engine, prompt, len(tokens)) == tokens
            stats = await engine.stats()
            assert stats["gpu"]["deviceLosses"] == 3 and stats["bytesFetched"] == fetched
            lose()
            assert (await engine.profile(2))["decode"]


async def validation_error(name):
    prompt, _ = await oracle(name)
    with spying() as spy:
        async with fresh(name) as engine:
            spy.spoilDispatch = True
            error = await refusal(tokens_of(engine, prompt, 3))
    assert error.code == "gpu-error" and "4294967295" in str(error)


async def short_submissions(name):
    """A prompt reaches the GPU a layer of a chunk at a time."""
    engine, seen = await shared(name), []
    with spying() as spy:

        def note(event):
            seen.append((event["loaded"], spy.submissions))

        await complete(engine, range(70), 1, on_progress=note, plan={"chunk_tokens": 32})
    assert [loaded for loaded, _ in seen[:2]] == [0, 32]
    assert seen[1][1] - seen[0][1] >= engine.info["layers"]


async def nudging(name):
    """A software adapter's waits are left alone, so nothing else takes a real GPU's path here."""
    engine, (prompt, tokens) = await shared(name), await oracle(name)
    await lay_out(engine, expert_slots=engine.info["expertsUsed"])
    device, pager = engine._machine.device, engine._machine.pager
    before = pager.round_trips
    with spying() as spy, patch.object(device, "adapter", replace(device.adapter, software=False)):
        assert await tokens_of(engine, prompt, 3) == tokens[:3]
    assert spy.errorChecks > 2 * (pager.round_trips - before)  # a readback makes one itself


async def unloading(name, waits):
    """Load, chat and unload, each time at another wait of a request. Nothing is left behind."""
    prompt, _ = await oracle(name)

    async def visit(wait):
        engine = await load(name, expert_slots=3)
        await tokens_of(engine, prompt[-4:], 2)
        unloads = []

        def unload():
            unloads.append(asyncio.ensure_future(engine.unload()))

        request = disturbed(tokens_of(engine, prompt, 100), wait, unload)
        both = asyncio.gather(refusal(request), refusal(tokens_of(engine, prompt, 1)))
        assert [error.code for error in await both] == ["unloaded"] * 2
        await unloads.pop()
        assert (await refusal(engine.stats())).code == "unloaded"

    held = []
    with spying() as spy:
        for wait in waits:
            await visit(wait)
            await asyncio.sleep(0.3)
            gc.collect()
            assert spy.liveBytes == 0
            held.append((len(gc.get_objects()), _module._hiwire_num_refs()))
    (objects, proxies), (later_objects, later_proxies) = held[1], held[-1]
    assert later_objects - objects < 1000 and later_proxies - proxies < 10, held


async def cancelled_loads(name):
    """At each wait of `load` in turn, until one is past its end."""
    engines = []

    async def loading():
        engines.append(await load(name))

    with spying() as spy:
        wait = 0
        while await cancelled(loading(), wait):
            await asyncio.sleep(0.05)
            assert spy.liveBytes == 0, wait
            wait += 1
        prompt, tokens = await oracle(name)
        assert await tokens_of(engines[0], prompt, len(tokens)) == tokens
        await engines[0].unload()
        assert len(spy.devices) > 1 and spy.liveBytes == 0
