"""Benchmarks of the weight store, for tests/bench_weights.py."""

import asyncio
import random
import time

import js

from checks.store_checks import engine_order
from webmoe.weights.gguf import Span
from webmoe.weights.store import open_store

PIECE_BYTES = 2**25
SPANS_PER_READ = 24


async def cold_start(url, fetch):
    """From the first request until the last byte is on disk and the dense weights are read."""
    started = time.perf_counter()
    store = await open_store(url, fetch)
    opened = time.perf_counter()
    order = engine_order(store.header)
    await store.prepare(order)
    store.start_download()
    await _read_all(store, order[0])
    while store.stats()["download"]["state"] == "running":
        await asyncio.sleep(0.01)
    seconds, stats = time.perf_counter() - started, store.stats()
    await store.close()
    assert stats["download"]["state"] == "complete" and stats["storage"] == "disk", stats
    return {
        "headerSeconds": opened - started,
        "seconds": seconds,
        "requests": stats["requests"],
        "MBs": store.size_bytes / 1e6 / seconds,
    }


async def warm_start(url):
    started = time.perf_counter()
    store = await open_store(url)
    opened = time.perf_counter()
    order = engine_order(store.header)
    await store.prepare(order)
    result = {"openSeconds": opened - started, "prepareSeconds": time.perf_counter() - opened}
    experts = [
        Span(part, offset + index * (size // tensor.shape[0]), size // tensor.shape[0])
        for name, tensor in store.header.tensors.items()
        if "_exps." in name
        for part, offset, size in [tensor.span]
        for index in range(tensor.shape[0])
    ]
    experts = random.Random(0).sample(experts, min(len(experts), 2400))
    result["denseGBs"] = await _rate(_read_all(store, order[0]))
    for reading in ("firstExpertGBs", "laterExpertGBs"):
        result[reading] = await _rate(_read_experts(store, experts))
    result["bytesFetched"] = store.stats()["bytesFetched"]
    await store.close()
    return result


async def _rate(reading):
    started = time.perf_counter()
    return await reading / (time.perf_counter() - started) / 1e9


async def _read_all(store, spans):
    target = js.ArrayBuffer.new(PIECE_BYTES)
    for span in spans:
        for at in range(span.offset, span.end, PIECE_BYTES):
            piece = Span(span.part, at, min(PIECE_BYTES, span.end - at))
            await store.read_into([piece], target)
    return sum(span.size_bytes for span in spans)


async def _read_experts(store, experts):
    stride = max(span.size_bytes for span in experts)
    target = js.ArrayBuffer.new(stride * SPANS_PER_READ)
    for first in range(0, len(experts), SPANS_PER_READ):
        spans = experts[first : first + SPANS_PER_READ]
        await store.read_into(spans, target)
    return sum(span.size_bytes for span in experts)
