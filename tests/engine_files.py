"""Writes the files that the engine's checks load: tiny models, and what the oracles say."""

import shutil
from dataclasses import replace

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, quants

import tiny
from tiny.variants import values
from webmoe.cli.convert import read_model
from webmoe.cli.convert.model import Tensor
from webmoe.cli.convert.quantize import quantize
from webmoe.cli.convert.writer import write_model
from webmoe.weights.types import WEIGHT_TYPES

BLOCKS = 64


def _overflow(tensors):
    """The same function, with one layer's values far outside f16."""
    scales = {"blk.1.attn_v.weight": 2.0**20, "blk.1.attn_output.weight": 2.0**-20}
    return {name: values(tensors[name]) * scale for name, scale in scales.items()}


def _nan(tensors):
    head = values(tensors["output.weight"]).copy()
    head[7, 0] = np.nan
    return {"output.weight": head}


SPOILED = {"llama-overflow": _overflow, "llama-nan": _nan}


def write(name, folder):
    """NAME.npz, and for a model NAME.gguf."""
    if (folder / f"{name}.npz").exists():
        return
    if name == "blocks":
        np.savez(folder / "blocks.npz", **_blocks())
        return
    source = tiny.build("llama" if name in SPOILED else name)
    if name in SPOILED:
        model = read_model(source.checkpoint)
        changed = {key: Tensor.of(each) for key, each in SPOILED[name](model.tensors).items()}
        model = quantize(model, "f16")
        write_model(replace(model, tensors=model.tensors | changed), folder / f"{name}.gguf")
    else:
        shutil.copyfile(source.gguf("f16"), folder / f"{name}.gguf")
    shutil.copyfile(source.expected, folder / f"{name}.npz")


def _blocks():
    """For each weight type, blocks of random bytes whose values are moderate, and those values."""
    random, arrays = np.random.default_rng(0), {}
    for name in WEIGHT_TYPES:
        kind = GGMLQuantizationType[name.upper()]
        weights, size_bytes = GGML_QUANT_SIZES[kind]
        blocks = random.integers(256, size=(200 * BLOCKS, size_bytes), dtype=np.uint8)
        with np.errstate(all="ignore"):
            decoded = quants.dequantize(blocks, kind).reshape(-1, weights)
            largest = abs(decoded).max(axis=1)
            kept = np.flatnonzero((largest > 1e-5) & (largest < 1))[:BLOCKS]
        assert len(kept) == BLOCKS, name
        arrays |= {name: blocks[kept], f"{name} values": decoded[kept]}
    return arrays
