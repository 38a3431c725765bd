"""Reaches the JavaScript helpers and NumPy, from our own worker or from a stock Pyodide.

Our worker (web/boot.js) registers the module `webmoe_host`, which loads both from the site. In a
stock Pyodide the helpers come out of the wheel, and NumPy from that Pyodide's own distribution.
"""

import functools
import importlib
import importlib.resources
import importlib.util
import sys
from collections.abc import Awaitable
from types import ModuleType
from typing import Any

from webmoe.errors import WebmoeError


async def js_module(name: str) -> Any:
    """The ES module that is bundled from web/runtime/`name`.js."""
    if _in_own_worker():
        import webmoe_host

        return await _from_site(webmoe_host.importRuntime(name))

    from pyodide.code import run_js

    return await run_js("(url) => import(url)")(_packaged_module_url(name))


async def import_numpy() -> ModuleType:
    """NumPy, which is installed on first use because it is slow to load."""
    if importlib.util.find_spec("numpy") is None:
        if _in_own_worker():
            import webmoe_host

            await _from_site(webmoe_host.installNumpy())
        else:
            import pyodide_js

            await pyodide_js.loadPackage("numpy")
        importlib.invalidate_caches()
        if importlib.util.find_spec("numpy") is None:  # loadPackage only logs its failures
            raise WebmoeError("network-failed", "Pyodide could not download NumPy. Try again.")
    return importlib.import_module("numpy")


def to_js(value: Any) -> Any:
    """Dicts and lists as plain JavaScript objects and arrays, at any depth. Makes no proxy."""
    from pyodide import ffi

    return ffi.to_js(value, create_pyproxies=False)


def to_message(value: Any) -> Any:
    """Like `to_js`, but None is null, as in JSON. An array's last axis becomes a typed array."""
    from pyodide.ffi import jsnull

    def with_nulls(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: with_nulls(entry) for key, entry in item.items()}
        if isinstance(item, list | tuple):
            return [with_nulls(entry) for entry in item]
        return jsnull if item is None else item

    return to_js(with_nulls(value))


async def _from_site(loading: Awaitable[Any]) -> Any:
    from pyodide.ffi import JsException

    try:
        return await loading
    except JsException as error:
        raise WebmoeError(
            "network-failed",
            f"A part of webmoe did not load from its site ({error}). Check the connection, and "
            "try again. If the site was updated, reload the page.",
        ) from error


@functools.cache
def _in_own_worker() -> bool:
    return "webmoe_host" in sys.modules or importlib.util.find_spec("webmoe_host") is not None


@functools.cache
def _packaged_module_url(name: str) -> str:
    from js import URL, Blob

    path = importlib.resources.files("webmoe") / "runtime" / f"{name}.js"
    blob = Blob.new(to_js([path.read_text(encoding="utf-8")]), type="text/javascript")
    return str(URL.createObjectURL(blob))
