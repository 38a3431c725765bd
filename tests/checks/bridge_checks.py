"""What webmoe.bridge promises, seen from inside the worker."""

import sys

import js

from webmoe import bridge


def as_json_text(value):
    return js.JSON.stringify(bridge.to_js(value))


async def determinant(matrix):
    numpy = await bridge.import_numpy()
    numpy.random.default_rng(0).normal()  # its modules reach furthest into the standard library
    return float(numpy.linalg.det(numpy.array(matrix)))


async def adapter_name():
    print("Python", sys.version)
    return (await js.navigator.gpu.requestAdapter()).info.architecture
