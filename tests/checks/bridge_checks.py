"""What webmoe.bridge promises, seen from inside the worker."""

import random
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


def random_number():
    return random.random()


async def as_message(nested):
    numpy = await bridge.import_numpy()
    message = bridge.to_message({"nothing": None, "array": numpy.array(nested, numpy.float32)})
    return js.JSON.stringify(message.nothing), [row.constructor.name for row in message.array]
