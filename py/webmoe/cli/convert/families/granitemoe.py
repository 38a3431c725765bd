"""Granite MoE: Mixtral with four scales, and in some models a shared expert."""

from webmoe.cli.convert.checkpoint import Checkpoint
from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families import common
from webmoe.cli.convert.families.llama import paired_attention
from webmoe.cli.convert.model import Metadata, Tensors

ARCHITECTURE = "granitemoe"
ends = common.ends


def settings(config: Config) -> Metadata:
    found = common.settings(config) | {
        "attention.scale": float(config.get("attention_multiplier", 1)),
        "embedding_scale": float(config.get("embedding_multiplier", 1)),
        "residual_scale": float(config.get("residual_multiplier", 1)),
        "logit_scale": float(config.get("logits_scaling", 1)),
    }
    if width := config.get("shared_intermediate_size"):
        found["expert_shared_feed_forward_length"] = width
    return found


def block(config: Config, layer: Checkpoint) -> Tensors:
    mixture = layer / "block_sparse_moe"
    found = common.norms(layer) | paired_attention(config, layer / "self_attn")
    found |= common.modules(mixture, ffn_gate_inp="router.layer") | _fused(mixture, "_exps.weight")
    if config.get("shared_intermediate_size"):
        found |= _fused(layer / "shared_mlp", "_shexp.weight")
    return found


def _fused(module: Checkpoint, suffix: str) -> Tensors:
    gate, up = module.take("input_linear.weight").halves()
    return common.gated(gate, up, module.take("output_linear.weight"), suffix)
