"""Mixture-of-Experts language models in the browser, with experts loaded on demand."""

# The command line never needs the engine. Pyodide, on Python 3.14, imports these at once.
__lazy_modules__ = [
    "webmoe.engine",
    "webmoe.gpu.bandwidth",
    "webmoe.survey",
    "webmoe.weights.cache",
]

from webmoe.engine import Engine, load
from webmoe.errors import WebmoeError
from webmoe.gpu.bandwidth import bandwidth
from webmoe.survey import default_gpu_memory, inspect
from webmoe.weights.cache import delete_cached, list_cached

__all__ = [
    "Engine",
    "WebmoeError",
    "bandwidth",
    "default_gpu_memory",
    "delete_cached",
    "inspect",
    "list_cached",
    "load",
]
