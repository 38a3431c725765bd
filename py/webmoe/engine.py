"""Loads a model and answers requests: the one public door."""

import asyncio
from collections.abc import Collection
from contextlib import AsyncExitStack
from dataclasses import asdict, replace
from types import SimpleNamespace
from typing import Any

from webmoe.api.chat import ChatCompletions
from webmoe.api.completions import Completions
from webmoe.api.options import OnProgress
from webmoe.decode.generator import Generator
from webmoe.decode.machine import Machine
from webmoe.decode.memory import Planner
from webmoe.decode.plan import resolve
from webmoe.decode.profile import profile
from webmoe.experts.notes import restore_heat
from webmoe.gpu.adapter import request_adapter
from webmoe.gpu.device import Device
from webmoe.options import check_count, check_features, check_switch, wishes_from
from webmoe.survey import describe
from webmoe.text.load import Text, check_supported, load_text
from webmoe.weights.store import open_store


async def load(
    source: Any,
    *,
    on_progress: OnProgress | None = None,
    context_length: int | None = None,
    gpu_memory: int | None = None,
    expert_slots: int | None = None,
    fetch: str | None = None,
    background_download: bool = True,
    require_cached: bool = False,
    gpu_features: Collection[str] | None = None,
) -> Engine:
    """`source` is a URL, a Hub name, a list of URLs, or JavaScript `File`s."""
    check_switch("backgroundDownload", background_download)
    check_switch("requireCached", require_cached)
    adapter = await request_adapter(check_features(gpu_features))
    wishes = wishes_from(adapter, gpu_memory, expert_slots, context_length)

    def on_bytes(loaded: int, total: int) -> None:
        if on_progress:
            on_progress({"phase": "weights", "loaded": loaded, "total": total})

    async with AsyncExitStack() as undo:
        # The driver starts while the header is read.
        opening = asyncio.ensure_future(Device.open(adapter))
        undo.callback(opening.cancel)
        store = await open_store(source, fetch, on_progress)
        undo.push_async_callback(store.close)
        if require_cached:
            store.check_cached()
        planner = Planner(store.header, adapter.tuning)
        check_supported(store.header.metadata)
        program = planner.plan(wishes)
        await store.prepare(program.download_order)
        if background_download:
            store.start_download()

        device = await opening
        undo.callback(device.close)
        generator = Generator(Machine(device, store, program), planner, wishes)
        await restore_heat(store, generator.machine.pager.tables)
        # The tokenizer is built while the GPU compiles and the weights arrive.
        arranging = asyncio.ensure_future(generator.arrange(on_bytes=on_bytes))
        undo.callback(arranging.cancel)
        await asyncio.sleep(0)
        text = await load_text(store.header.metadata)
        await arranging
        engine = Engine(generator, text, describe(store, planner, generator.machine.program))
        undo.pop_all()
    return engine


class Engine:
    def __init__(self, generator: Generator, text: Text, info: dict[str, Any]) -> None:
        self.info = info | text.info
        self.completions = Completions(text, generator, info["name"])
        self.chat = SimpleNamespace(completions=ChatCompletions(text, generator, info["name"]))
        self._generator = generator
        self._machine = generator.machine
        self._text = text

    async def tokenize(self, text: str) -> list[int]:
        return self._text.tokenize(text)

    async def count_tokens(self, **request: Any) -> int:
        count: int = await self.chat.completions.count_tokens(**request)
        return count

    async def stats(self) -> dict[str, Any]:
        from pyodide_js import _module

        generator, machine = self._generator, self._machine
        generator.check_open()
        weights, adapter = machine.store.stats(), machine.device.adapter
        return {
            "experts": machine.pager.stats() | {"bytesUploaded": machine.uploader.bytes_uploaded},
            "bytesFetched": weights["bytesFetched"],
            "weights": weights,
            "gpu": {
                "name": adapter.name,
                "software": adapter.software,
                "budgetBytes": generator.wishes.budget_bytes,
                "usedBytes": machine.program.gpu_bytes,
                "deviceLosses": generator.device_losses,
            },
            "heapBytes": _module.HEAPU8.length,
            "plan": generator.fallback.stats(),
            "dequantizedCache": generator.cpu_experts.cache.stats(),
        }

    async def expert_map(self) -> dict[str, Any]:
        self._generator.check_open()
        return {"layers": self._machine.pager.describe()}

    async def set_gpu_memory(self, size_bytes: int) -> None:
        """Waits for the running request. A budget that is too small changes nothing."""
        budget = check_count("gpuMemory", size_bytes)
        async with self._generator.turn():
            wishes = replace(self._generator.wishes, budget_bytes=budget, expert_slots=None)
            self._generator.adopt(wishes)
            self._generator.fills_slots = True
            await self._generator.rearrange()

    async def clear_experts(self) -> None:
        """Empties the slots. They fill again as the router asks."""
        async with self._generator.turn():
            self._generator.fills_slots = False
            await self._generator.rearrange()
            self._machine.pager.clear()

    async def pause_download(self) -> None:
        self._machine.store.pause_download()

    async def resume_download(self) -> None:
        self._generator.check_open()
        self._machine.store.start_download()

    async def plan(self, overrides: dict[str, Any] | None = None) -> dict[str, Any]:
        """How a request with these overrides would run now."""
        plan, machine = resolve(overrides), self._machine
        pace, layout = machine.pace, machine.program.layout
        resolved = replace(
            plan,
            batch_tokens=plan.batch_tokens or (pace.batch_tokens() if plan.multi_token else 1),
            pass_layers=plan.pass_layers
            or (None if machine.pager.complete else pace.pass_layers()),
            chunk_tokens=min(plan.chunk_tokens or pace.chunk_tokens(), layout.chunk_tokens),
        )
        fallback = self._generator.fallback.active
        return asdict(resolved) | {
            "precision": "fallback" if fallback else "primary",
            "kv_cache": "f32" if fallback else "f16",
            "embedding": "cpu" if machine.program.model.embedding.on_host else "gpu",
            "expert_slots": layout.expert_slots,
        }

    async def activate_fallback(self, tokens: int | None = None) -> None:
        """Computes wholly in f32: for the next `tokens` tokens, or until `reset_fallback`."""
        limit = None if tokens is None else check_count("tokens", tokens)
        async with self._generator.turn():
            self._generator.fallback.activate(limit)
            await self._generator.rearrange()

    async def reset_fallback(self) -> None:
        async with self._generator.turn():
            self._generator.fallback.reset()
            await self._generator.rearrange()

    async def set_dequantized_cache(self, size_bytes: int) -> None:
        cache = self._generator.cpu_experts.cache
        cache.max_bytes = check_count("The cache's size", size_bytes, least=0)
        cache.shrink_to(cache.max_bytes)

    async def clear_dequantized_cache(self) -> None:
        self._generator.cpu_experts.cache.shrink_to(0)

    async def profile(self, prompt_tokens: int = 512) -> dict[str, Any]:
        """The GPU's time in each kernel, for a prompt and for the token after it."""
        tokens = min(check_count("promptTokens", prompt_tokens), self._generator.context_tokens - 1)
        async with self._generator.turn():
            await self._generator.rearrange()
            return await profile(self._machine, tokens)

    async def unload(self) -> None:
        """Frees the GPU. A request that is still running fails with `unloaded`."""
        self._generator.close()
        self._generator.cpu_experts.cache.shrink_to(0)
        await self._machine.store.close()
