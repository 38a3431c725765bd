"""Gemma 4's language model, but for the small models that embed each token once per layer."""

from webmoe.cli.convert.checkpoint import Checkpoint
from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families import common
from webmoe.cli.convert.model import Metadata, Tensors

ARCHITECTURE = "gemma4"


def settings(config: Config) -> Metadata:
    config.require(
        hidden_activation="gelu_pytorch_tanh", hidden_size_per_layer_input=0, num_kv_shared_layers=0
    )
    local, full = layers_of(config, "sliding_attention"), layers_of(config, "full_attention")
    local.rope.require(rope_type="default")
    full.rope.require(rope_type="proportional")
    sliding = [kind == "sliding_attention" for kind in config["layer_types"]]
    return common.settings(full) | {
        "attention.head_count_kv": [(local if s else full)["num_key_value_heads"] for s in sliding],
        "attention.sliding_window": config["sliding_window"],
        "attention.sliding_window_pattern": sliding,
        "attention.key_length_swa": local.head_size,
        "attention.value_length_swa": local.head_size,
        "attention.shared_kv_layers": 0,
        "embedding_length_per_layer_input": 0,
        "rope.dimension_count_swa": local.head_size,
        "rope.freq_base_swa": float(local.rope["rope_theta"]),
        "final_logit_softcapping": float(config.get("final_logit_softcapping", 0)),
    }


def layers_of(config: Config, kind: str) -> Config:
    """The settings as one kind of layer sees them."""
    own = {"rope_parameters": config["rope_parameters"][kind]}
    if overrides := config.get("per_layer_config"):
        by_layer = {int(index): values for index, values in overrides.items()}
        own |= by_layer.get(config["layer_types"].index(kind), {})
    elif kind == "full_attention":
        own["head_dim"] = config["global_head_dim"]
        if config.get("attention_k_eq_v") and (heads := config.get("num_global_key_value_heads")):
            own["num_key_value_heads"] = heads
    return Config(config.values | own)


def ends(config: Config, checkpoint: Checkpoint) -> Tensors:
    return common.ends(layers_of(config, "full_attention"), checkpoint)


def block(config: Config, layer: Checkpoint) -> Tensors:
    attention = layer / "self_attn"
    found = common.norms(layer, "post_attention_norm")
    found |= common.modules(attention, attn_q="q_proj", attn_k="k_proj", attn_output="o_proj")
    found |= common.modules(attention, attn_q_norm="q_norm", attn_k_norm="k_norm")
    if "v_proj.weight" in attention or not config.get("attention_k_eq_v"):
        found |= common.modules(attention, attn_v="v_proj")
    found |= common.feed_forward(layer / "mlp")
    found |= common.modules(
        layer, ffn_norm="pre_feedforward_layernorm", post_ffw_norm="post_feedforward_layernorm"
    )
    found["layer_output_scale.weight"] = layer.take("layer_scalar")
    return found | (_mixture(layer) if config.get("enable_moe_block") else {})


def _mixture(layer: Checkpoint) -> Tensors:
    return common.modules(
        layer,
        pre_ffw_norm_2="pre_feedforward_layernorm_2",
        post_ffw_norm_1="post_feedforward_layernorm_1",
        post_ffw_norm_2="post_feedforward_layernorm_2",
        ffn_gate_inp="router.proj",
    ) | {
        "ffn_gate_inp.scale": layer.take("router.scale"),
        "ffn_down_exps.scale": layer.take("router.per_expert_scale"),
        "ffn_gate_up_exps.weight": layer.take("experts.gate_up_proj"),
        "ffn_down_exps.weight": layer.take("experts.down_proj"),
    }
