"""Models as the planner sees them: a header, and no weights."""

from functools import cache

import tiny
from webmoe.cli.convert import read_model
from webmoe.cli.convert.quantize import quantize
from webmoe.cli.shapes import random_model
from webmoe.weights.gguf import Header, Span, TensorInfo
from webmoe.weights.types import WEIGHT_TYPES


def _header(model):
    tensors, offset = {}, 0
    for name, tensor in model.tensors.items():
        span = Span(0, offset, tensor.row_count * tensor.row_bytes)
        tensors[name] = TensorInfo(name, tensor.shape, WEIGHT_TYPES[tensor.type.name.lower()], span)
        offset = span.end
    return Header({"general.architecture": model.architecture, **model.metadata}, tensors)


@cache
def tiny_header(name):
    return _header(quantize(read_model(tiny.build(name).checkpoint), "f16"))


@cache
def real_header(shape):
    """With the weight types of the published file."""
    return _header(random_model(shape, "published"))
