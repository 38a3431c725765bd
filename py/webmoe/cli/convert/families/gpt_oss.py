"""gpt-oss, with its experts as published, in MXFP4, or as plain floats."""

import numpy as np
from gguf import GGMLQuantizationType

from webmoe.cli.convert.checkpoint import Checkpoint, mapped
from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families import common
from webmoe.cli.convert.model import Array, Metadata, Tensor, Tensors

ARCHITECTURE = "gpt-oss"
ends = common.ends


def settings(config: Config) -> Metadata:
    alternating = [("sliding_attention", "full_attention")[i % 2] for i in config.layers]
    config.require(layer_types=alternating, swiglu_limit=7, swiglu_alpha=1.702)
    return common.settings(config) | {"attention.sliding_window": config["sliding_window"]}


def block(config: Config, layer: Checkpoint) -> Tensors:
    experts = layer / "mlp.experts"
    fused, down = _weights(experts, "gate_up_proj"), _weights(experts, "down_proj")
    bias, down_bias = experts.take("gate_up_proj_bias"), experts.take("down_proj_bias")
    gate, up = np.arange(fused.shape[1]).reshape(-1, 2).T  # they alternate
    return (
        common.norms(layer, "post_attention_norm")
        | common.attention(layer / "self_attn")
        | {"attn_sinks.weight": layer.take("self_attn.sinks")}
        | common.modules(layer, ffn_gate_inp="mlp.router")
        | common.gated(bias.pick_columns(gate), bias.pick_columns(up), down_bias, "_exps.bias")
        | common.gated(fused.pick_rows(gate), fused.pick_rows(up), down)
    )


def _weights(experts: Checkpoint, name: str) -> Tensor:
    if name in experts:
        return experts.take(name, transposed=True)
    blocks, scales = experts.take_stored(f"{name}_blocks"), experts.take_stored(f"{name}_scales")
    count, outputs, row_blocks, _ = blocks.shape

    def read(rows: Array) -> Array:
        # A checkpoint's byte holds weights 2i and 2i + 1 of a block; GGUF's holds i and i + 16.
        packed = mapped(blocks).reshape(-1, row_blocks, 16)[rows]
        first, second = packed[..., :8], packed[..., 8:]
        repacked = np.empty((len(rows), row_blocks, 17), np.uint8)
        repacked[..., 0] = mapped(scales).reshape(-1, row_blocks)[rows]
        repacked[..., 1::2] = (first & 0x0F) | (second << 4)
        repacked[..., 2::2] = (first >> 4) | (second & 0xF0)
        return repacked.reshape(len(rows), -1)

    return Tensor((count, outputs, row_blocks * 32), read, GGMLQuantizationType.MXFP4)
