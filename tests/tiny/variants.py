"""The same models in layouts that other converters write, or once wrote."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from webmoe.cli.convert.model import Tensor


class Variant(NamedTuple):
    base: str
    change: Callable


def values(tensor):
    return tensor.read(np.arange(tensor.row_count)).reshape(tensor.shape)


def one_tensor_per_expert(model):
    tensors = dict(model.tensors)
    for name in [name for name in tensors if "_exps." in name]:
        for number, expert in enumerate(values(tensors.pop(name))):
            tensors[name.replace("_exps.", f".{number}.")] = Tensor.of(expert)
    return replace(model, tensors=tensors)


def fuse_gate_and_up(model):
    tensors = dict(model.tensors)
    for name in [name for name in tensors if "ffn_gate_exps." in name]:
        parts = [values(tensors.pop(name.replace("gate", part))) for part in ("gate", "up")]
        tensors[name.replace("gate", "gate_up")] = Tensor.of(np.concatenate(parts, axis=1))
    return replace(model, tensors=tensors)


def separate_gate_and_up(model):
    tensors = dict(model.tensors)
    for name in [name for name in tensors if "ffn_gate_up_exps." in name]:
        gate, up = tensors.pop(name).halves()
        tensors |= {name.replace("gate_up", "gate"): gate, name.replace("gate_up", "up"): up}
    return replace(model, tensors=tensors)


def append_draft_block(model):
    """A block that predicts a further token, which plain decoding must leave out."""
    layers = model.metadata["qwen35moe.block_count"]
    width = model.metadata["qwen35moe.embedding_length"]
    last, draft = f"blk.{layers - 1}.", f"blk.{layers}."
    tensors = {n.replace(last, draft): t for n, t in model.tensors.items() if n.startswith(last)}
    tensors[f"{draft}nextn.eh_proj.weight"] = Tensor.of(np.ones((width, 2 * width)))
    for norm in ("enorm", "hnorm", "shared_head_norm"):
        tensors[f"{draft}nextn.{norm}.weight"] = Tensor.of(np.ones(width))
    counts = {"qwen35moe.block_count": layers + 1, "qwen35moe.nextn_predict_layers": 1}
    return replace(model, metadata=model.metadata | counts, tensors=model.tensors | tensors)


VARIANTS = {
    "mixtral-split": Variant("mixtral", one_tensor_per_expert),
    "gpt-oss-fused": Variant("gpt-oss", fuse_gate_and_up),
    "gemma4-separate": Variant("gemma4", separate_gate_and_up),
    "qwen35moe-nextn": Variant("qwen35moe", lambda m: fuse_gate_and_up(append_draft_block(m))),
}
