"""What the engine's checks share."""

import asyncio
import io
import itertools
import types
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from unittest.mock import patch

from js import URL, location
from pyodide.http import pyfetch

import webmoe
from webmoe.bridge import import_numpy
from webmoe.decode.program import Program
from webmoe.gpu.device import Device

CONTEXT_TOKENS = 160
PLENTY_BYTES = 2**32
VOCABULARY = 611  # of every tiny model

_setup = types.SimpleNamespace(folder=None, options={}, engines={}, device=None)


async def configure(folder, options):
    """Says where the files of engine_files.py are served, and gives options for every `load`."""
    if (folder, options) == (_setup.folder, _setup.options):
        return
    while _setup.engines:
        await _setup.engines.popitem()[1].unload()
    if _setup.device:
        _setup.device.close()
    _setup.folder, _setup.options, _setup.device = folder, options, None


def url_of(file):
    return URL.new(_setup.folder + file, location.href).href


def load_options():
    return dict(_setup.options)


async def load(name, **options):
    options = {"context_length": CONTEXT_TOKENS} | load_options() | options
    return await webmoe.load(url_of(f"{name}.gguf"), **options)


@asynccontextmanager
async def fresh(name, **options):
    engine = await load(name, **options)
    try:
        yield engine
    finally:
        await engine.unload()


@contextmanager
def one_device():
    """Engines that follow each other here keep a device, and so the kernels they have in common."""
    open_device = Device.open

    async def reopen(adapter):
        _setup.device = _setup.device or await open_device(adapter)
        return _setup.device

    with patch.object(Device, "open", reopen), patch.object(Device, "close"):
        yield


async def shared(name):
    """An engine that outlives the check, for compiling is slow. It comes resident and cold."""
    if name not in _setup.engines:
        _setup.engines[name] = await load(name)
    engine = _setup.engines[name]
    for index in range(len(engine._machine.pager.tables)):
        await engine._machine.pager.fetch(index, range(engine.info["experts"]))
    await engine.reset_fallback()
    await engine.set_gpu_memory(PLENTY_BYTES)
    forget(engine)
    return engine


def forget(engine):
    engine._machine.forget_prefix()


async def lay_out(engine, **changes):
    """Changes the layout directly: a budget cannot single out one of its choices."""
    machine = engine._machine
    layout = replace(machine.program.layout, **changes)
    engine._generator._program = Program(machine.store.header, layout)
    await engine._generator.arrange()


async def needs(name):
    return await webmoe.inspect(url_of(f"{name}.gguf"), context_length=CONTEXT_TOKENS)


async def oracle(name):
    """A prompt, and the tokens that transformers follows it with."""
    expected = await fetch_arrays(url_of(f"{name}.npz"))
    return expected["prompt"].tolist(), expected["tokens"].tolist()


def random_ids(random, count):
    return random.choices(range(VOCABULARY), k=count)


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


async def answer_of(engine, prompt, count, **request):
    """Tokens, and log-probabilities that show any change in the logits behind them."""
    [choice] = (await complete(engine, prompt, count, logprobs=3, **request))["choices"]
    return choice["token_ids"], [list(top.values()) for top in choice["logprobs"]["top_logprobs"]]


@types.coroutine
def disturbed(coroutine, wait, action):
    """Runs `coroutine`, and calls `action` as it suspends for the `wait`th time, from 0."""
    resume, value = coroutine.send, None
    for waits in itertools.count():
        try:
            future = resume(value)
        except StopIteration as end:
            return end.value
        if waits == wait:
            action()
        try:
            resume, value = coroutine.send, (yield future)
        except BaseException as error:
            resume, value = coroutine.throw, error


async def cancelled(coroutine, wait):
    """Cancels `coroutine` at that wait. False if it had ended by then."""

    async def run():
        await disturbed(coroutine, wait, task.cancel)

    task = asyncio.ensure_future(run())
    with suppress(asyncio.CancelledError):
        await task
    assert task.cancelled() or not task.cancelling(), "The cancellation was swallowed."
    return task.cancelled()


async def refusal(awaitable):
    """The error that `awaitable` must end in."""
    try:
        await awaitable
    except webmoe.WebmoeError as error:
        return error
    raise AssertionError("It was not refused.")
