"""What the engine's checks share."""

import io
from contextlib import asynccontextmanager

from js import URL, location
from pyodide.http import pyfetch

import webmoe
from webmoe.bridge import import_numpy


async def fetch_arrays(url):
    numpy = await import_numpy()
    return dict(numpy.load(io.BytesIO(await (await pyfetch(url)).bytes())))


@asynccontextmanager
async def loaded(url, **options):
    engine = await webmoe.load(URL.new(url, location.href).href, **options)
    try:
        yield engine
    finally:
        await engine.unload()


async def complete(engine, prompt, count, **request):
    request = {"temperature": 0, "ignore_eos": True} | request
    prompt = [int(token) for token in prompt]
    return await engine.completions.create(prompt=prompt, max_tokens=count, **request)


async def tokens_of(engine, prompt, count, **request):
    return (await complete(engine, prompt, count, **request))["choices"][0]["token_ids"]


async def refusal(awaitable):
    """The error that `awaitable` must end in."""
    try:
        await awaitable
    except webmoe.WebmoeError as error:
        return error
    raise AssertionError("It was not refused.")
