"""Qwen3.5-MoE's language model: the gated delta rule in most layers, attention in the rest."""

import numpy as np

from webmoe.cli.convert.checkpoint import Checkpoint
from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families import common
from webmoe.cli.convert.model import Metadata, Tensors

ARCHITECTURE = "qwen35moe"


def settings(config: Config) -> Metadata:
    kinds = config["layer_types"]
    interval = kinds.index("full_attention") + 1
    regular = [
        "linear_attention" if (i + 1) % interval else "full_attention" for i in config.layers
    ]
    head_size = config["linear_key_head_dim"]
    config.require(layer_types=regular, linear_value_head_dim=head_size)
    turned = int(config.head_size * config.rope.get("partial_rotary_factor", 0.25))
    return common.settings(config) | {
        "full_attention_interval": interval,
        "expert_shared_feed_forward_length": config["shared_expert_intermediate_size"],
        "rope.dimension_count": turned,
        "rope.dimension_sections": [*config.rope.get("mrope_section", [11, 11, 10]), 0][:4],
        "ssm.conv_kernel": config["linear_conv_kernel_dim"],
        "ssm.state_size": head_size,
        "ssm.group_count": config["linear_num_key_heads"],
        "ssm.time_step_rank": config["linear_num_value_heads"],
        "ssm.inner_size": config["linear_num_value_heads"] * head_size,
    }


def ends(config: Config, checkpoint: Checkpoint) -> Tensors:
    return _with_plain_norms(common.ends(config, checkpoint))


def block(config: Config, layer: Checkpoint) -> Tensors:
    mlp = layer / "mlp"
    found = common.norms(layer, "post_attention_norm") | common.mixture(config, mlp)
    found |= common.feed_forward(mlp / "shared_expert", suffix="_shexp")
    found["ffn_gate_inp_shexp.weight"] = mlp.take("shared_expert_gate.weight").squeeze()
    if "linear_attn.A_log" in layer:
        return _with_plain_norms(found) | _delta_rule(config, layer / "linear_attn")
    return _with_plain_norms(found | common.normed_attention(layer / "self_attn"))


def _with_plain_norms(tensors: Tensors) -> Tensors:
    """The checkpoint's norms multiply by 1 + w."""
    return {
        name: tensor.map(lambda w: 1 + w) if name.endswith("norm.weight") else tensor
        for name, tensor in tensors.items()
    }


def _delta_rule(config: Config, module: Checkpoint) -> Tensors:
    # A checkpoint keeps together the value heads that share a key head. In GGUF they take turns.
    key_heads, size = config["linear_num_key_heads"], config["linear_key_head_dim"]
    heads = np.arange(config["linear_num_value_heads"]).reshape(key_heads, -1).T.ravel()
    values = (heads[:, None] * size + np.arange(size)).ravel()
    queries_and_keys = np.arange(2 * key_heads * size)
    channels = np.concatenate([queries_and_keys, len(queries_and_keys) + values])
    return {
        "attn_qkv.weight": module.take("in_proj_qkv.weight").pick_rows(channels),
        "attn_gate.weight": module.take("in_proj_z.weight").pick_rows(values),
        "ssm_alpha.weight": module.take("in_proj_a.weight").pick_rows(heads),
        "ssm_beta.weight": module.take("in_proj_b.weight").pick_rows(heads),
        "ssm_conv1d.weight": module.take("conv1d.weight").squeeze().pick_rows(channels),
        "ssm_dt.bias": module.take("dt_bias").pick_columns(heads),
        "ssm_a": module.take("A_log").pick_columns(heads).map(lambda log: -np.exp(log)),
        "ssm_norm.weight": module.take("norm.weight"),
        "ssm_out.weight": module.take("out_proj.weight").pick_columns(values),
    }
