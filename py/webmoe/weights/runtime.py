"""The way to web/runtime/weights.js, which moves bytes so that they stay out of the wasm heap."""

import sys
from typing import Any

from webmoe.bridge import js_module, to_js
from webmoe.weights.header_bytes import SkipStrings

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


def new_buffer(size_bytes: int) -> Any:
    from js import ArrayBuffer

    return ArrayBuffer.new(size_bytes)
