"""Lets a test work a weight store from outside the worker, one step at a time."""

import asyncio
import base64
import hashlib
import inspect
import itertools

import js

from webmoe.bridge import to_js
from webmoe.errors import WebmoeError
from webmoe.weights import cache
from webmoe.weights.gguf import Span
from webmoe.weights.network import Patience
from webmoe.weights.runtime import copies_of, load_runtime
from webmoe.weights.store import StoreSettings, open_store

QUICK = {"first_wait_seconds": 0.02, "retries": 3}
SESSIONS = []


def engine_order(header):
    """Dense weights, then each layer's experts."""
    groups = {"": []}
    for name, tensor in header.tensors.items():
        groups.setdefault(name.split(".")[1] if "_exps." in name else "", []).append(tensor.span)
    return list(groups.values())


def source_of(source):
    """A dict stands for local files: by name, in base64."""
    if not isinstance(source, dict):
        return source
    return [js.File.new(to_js([base64.b64decode(text)]), name) for name, text in source.items()]


class Session:
    def __init__(self):
        self.events = []
        self.store = None
        self.task = None

    async def open(self, source, options):
        if source == "picked":
            source = await js.picked
        patience = Patience(**QUICK | options.pop("patience", {}))
        fetch = options.pop("fetch", None)
        settings = StoreSettings(patience=patience, **options)
        self.store = store = await open_store(
            source_of(source), fetch, self.events.append, settings
        )
        return {"name": store.name, "sizeBytes": store.size_bytes, "onDemand": store.on_demand}

    async def prepare(self):
        await self.store.prepare(engine_order(self.store.header))

    async def prepare_without_plan(self):
        await self.store.prepare([])

    def span(self, piece):
        """A tensor's name, or the name and the index of one row or expert."""
        if isinstance(piece, str):
            return self.store.header.tensors[piece].span
        tensor = self.store.header.tensors[piece[0]]
        size = tensor.span.size_bytes // tensor.shape[0]
        return Span(tensor.span.part, tensor.span.offset + piece[1] * size, size)

    async def digests(self, pieces, by_a_reader=False):
        spans = [self.span(piece) for piece in pieces]
        offsets = list(itertools.accumulate((span.size_bytes for span in spans), initial=0))
        target = js.ArrayBuffer.new(offsets.pop())
        await self.store.ensure(spans)
        if not by_a_reader:
            await self.store.read_into(spans, target)
        elif not await self._by_a_reader(spans, target):
            return None
        content = target.to_memoryview()
        return [
            hashlib.sha1(content[at : at + span.size_bytes]).hexdigest()
            for span, at in zip(spans, offsets, strict=True)
        ]

    async def _by_a_reader(self, spans, target):
        source, copies = self.store.source, copies_of(spans)
        async with asyncio.timeout(20):  # for the readers to start
            while (reading := source.readAhead(copies, target.byteLength)) is None:
                await asyncio.sleep(0.01)
        await reading.done
        return reading.into(target)

    def is_local(self, piece):
        return self.store.is_local(self.span(piece))

    async def note(self, name, text=None):
        if text is not None:
            await self.store.save_note(name, text.encode())
        content = await self.store.load_note(name)
        return content and content.decode()

    async def until_loaded(self, size_bytes=None):
        """Waits for the download to reach that size, to end, or to fail."""
        while True:
            status = self.store.stats()["download"]
            if status["state"] == "failed" or status["loaded"] >= (size_bytes or status["total"]):
                return status
            await asyncio.sleep(0.005)

    def begin(self, step, *arguments):
        self.task = asyncio.ensure_future(getattr(self, step)(*arguments))

    async def ended(self, seconds):
        return bool((await asyncio.wait([self.task], timeout=seconds))[0])

    async def finish(self):
        return await self.task

    def abort(self):
        self.task.cancel()

    def progress(self):
        return self.events


def new_session():
    SESSIONS.append(Session())
    return len(SESSIONS) - 1


async def step(index, name, arguments):
    """Calls a method of a session or its store; without an index, a function of the cache."""
    owners = [cache] if index is None else [SESSIONS[index], SESSIONS[index].store]
    try:
        result = next(getattr(o, name) for o in owners if hasattr(o, name))(*arguments)
        return {"result": await result if inspect.isawaitable(result) else result}
    except WebmoeError as error:
        return {"refusal": {"message": str(error), **vars(error)}}


async def close_all():
    for session in SESSIONS:
        if session.task:
            session.task.cancel()
        if session.store:
            await session.store.close()
    SESSIONS.clear()


async def clear_cache():
    for entry in await cache.all_entries(await load_runtime()):
        await entry.delete()


async def tamper(name, action, at=0):
    """Damages a file of the only cache entry. A negative `at` counts from the end."""
    runtime = await load_runtime()
    (entry,) = await cache.all_entries(runtime)
    path = f"{cache.ROOT}/{entry.id}/{name}"
    if action == "remove":
        await runtime.remove(path)
        return
    file = await runtime.openFile(path, False)
    at %= file.getSize()
    if action == "truncate":
        file.truncate(at)
    else:
        byte = js.Uint8Array.new(1)
        file.read(byte, at=at)
        byte[0] ^= 1
        file.write(byte, at=at)
    file.close()
