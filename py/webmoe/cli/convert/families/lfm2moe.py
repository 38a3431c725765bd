"""LFM2-MoE: short convolutions in most layers, attention in the rest."""

from gguf import ExpertGatingFuncType

from webmoe.cli.convert.checkpoint import Checkpoint
from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families import common
from webmoe.cli.convert.model import Metadata, Tensors

ARCHITECTURE = "lfm2moe"


def settings(config: Config) -> Metadata:
    config.require(
        conv_bias=False, use_expert_bias=True, norm_topk_prob=True, routed_scaling_factor=1
    )
    heads = config["num_key_value_heads"]
    return common.settings(config) | {
        "attention.head_count_kv": [0 if k == "conv" else heads for k in config["layer_types"]],
        "shortconv.l_cache": config["conv_L_cache"],
        "leading_dense_block_count": config["num_dense_layers"],
        "expert_gating_func": int(ExpertGatingFuncType.SIGMOID),
    }


def ends(config: Config, checkpoint: Checkpoint) -> Tensors:
    final_norm = common.modules(checkpoint, token_embd_norm="embedding_norm")
    return common.tables(config, checkpoint) | final_norm


def block(config: Config, layer: Checkpoint) -> Tensors:
    found = common.modules(layer, attn_norm="operator_norm", ffn_norm="ffn_norm")
    if "conv.conv.weight" in layer:
        for part in ("in_proj", "conv", "out_proj"):
            found[f"shortconv.{part}.weight"] = layer.take(f"conv.{part}.weight").squeeze()
    else:
        attention = layer / "self_attn"
        found |= common.attention(attention, output="out_proj")
        found |= common.modules(attention, attn_q_norm="q_layernorm", attn_k_norm="k_layernorm")
    mlp = layer / "feed_forward"
    if "gate.weight" not in mlp:
        return found | common.feed_forward(mlp, common.NUMBERED_PROJECTIONS)
    found["exp_probs_b.bias"] = mlp.take("expert_bias")
    return found | common.mixture(config, mlp, common.NUMBERED_PROJECTIONS)
