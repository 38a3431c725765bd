"""The way to web/runtime/weights.js, which moves bytes so that they stay out of the wasm heap."""

import sys
from collections.abc import Iterable
from typing import Any

from webmoe.bridge import js_module, to_js
from webmoe.weights.gguf import Span
from webmoe.weights.header_bytes import SkipStrings

MAX_READERS = 4

if sys.platform == "emscripten":
    from pyodide.ffi import JsException as JsException
else:

    class JsException(Exception):
        """Stands in for Pyodide's, so that the package imports under CPython."""

        name: str


async def load_runtime() -> Any:
    return await js_module("weights")


def string_skipper(runtime: Any) -> SkipStrings:
    """A large vocabulary is 800,000 strings, and stands before the list of tensors."""

    def skip(data: bytearray, position: int, count: int, mark: bytes) -> tuple[int, int]:
        position, left = runtime.skipStrings(data, position, count, to_js(mark))
        return int(position), left

    return skip


def new_readers(runtime: Any, **source: Any) -> Any:
    """Half of the cores at most: the engine and the browser's GPU process are busy too."""
    from js import navigator

    count = min(max(navigator.hardwareConcurrency // 2, 1), MAX_READERS)
    return runtime.Readers.new(to_js(source), count)


def copies_of(spans: Iterable[Span]) -> Any:
    return to_js([number for span in spans for number in span])


def new_buffer(size_bytes: int) -> Any:
    from js import ArrayBuffer

    return ArrayBuffer.new(size_bytes)
