"""The way to web/runtime/weights.js, which moves bytes so that they stay out of the wasm heap."""

import sys
from typing import Any

from webmoe.bridge import js_module

if sys.platform == "emscripten":
    from pyodide.ffi import JsException as JsException
else:

    class JsException(Exception):
        """Stands in for Pyodide's, so that the package imports under CPython."""

        name: str


async def load_runtime() -> Any:
    return await js_module("weights")


def new_buffer(size_bytes: int) -> Any:
    from js import ArrayBuffer

    return ArrayBuffer.new(size_bytes)
