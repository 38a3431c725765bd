"""The weight store as the engine uses it."""

from unittest.mock import patch

import webmoe
from checks.engines import one_device
from checks.store_checks import source_of
from webmoe.errors import WebmoeError
from webmoe.weights.remote import EMBEDDING, RemoteStore


async def next_token(source, token, options):
    with one_device():
        engine = await webmoe.load(source_of(source), background_download=False, **options)
        try:
            response = await engine.completions.create(prompt=[token], max_tokens=1, temperature=0)
            stats = await engine.stats()
            return {"token": response["choices"][0]["token_ids"][0], **stats["weights"]}
        finally:
            await engine.unload()


async def embedding_after_load(source):
    """Where the table is, and whether it has arrived. As without a disk, no download is planned."""
    prepare, least = RemoteStore.prepare, (await webmoe.inspect(source))["minimumGpuBytes"]
    with patch.object(RemoteStore, "prepare", lambda store, _: prepare(store, [])):
        engine = await webmoe.load(source, gpu_memory=least)
    try:
        store = engine._machine.store
        table = store.header.tensors[EMBEDDING].span
        return [(await engine.plan())["embedding"], store.is_local(table)]
    finally:
        await engine.unload()


async def refusal(source, options):
    try:
        await (await webmoe.load(source, **options)).unload()
    except WebmoeError as error:
        return str(error)
