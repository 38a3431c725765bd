"""The settings and modules that most families share."""

from webmoe.cli.convert.checkpoint import Checkpoint
from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families.rope import rope_frequencies, rope_settings
from webmoe.cli.convert.model import Metadata, Tensor, Tensors
from webmoe.errors import WebmoeError

PROJECTIONS = ("gate_proj", "up_proj", "down_proj")
NUMBERED_PROJECTIONS = ("w1", "w3", "w2")


def settings(config: Config) -> Metadata:
    config.require(hidden_act="silu", use_sliding_window=False)
    heads = config["num_attention_heads"]
    found = {
        "block_count": config["num_hidden_layers"],
        "context_length": config["max_position_embeddings"],
        "embedding_length": config["hidden_size"],
        "feed_forward_length": config.get("intermediate_size", 0),
        "attention.head_count": heads,
        "attention.head_count_kv": config.get("num_key_value_heads", heads),
        "attention.key_length": config.head_size,
        "attention.value_length": config.head_size,
        "attention.layer_norm_rms_epsilon": float(config.get("norm_eps") or config["rms_norm_eps"]),
    }
    if config.expert_count:
        found |= {
            "expert_count": config.expert_count,
            "expert_used_count": config.get("top_k_experts") or config["num_experts_per_tok"],
            "expert_feed_forward_length": (
                config.get("moe_intermediate_size") or config["intermediate_size"]
            ),
        }
    return found | rope_settings(config)


def ends(config: Config, checkpoint: Checkpoint) -> Tensors:
    return tables(config, checkpoint) | modules(checkpoint, output_norm="norm")


def tables(config: Config, checkpoint: Checkpoint) -> Tensors:
    """The embedding, the output head unless it is tied to that, and RoPE's frequencies."""
    found = modules(checkpoint, token_embd="embed_tokens")
    shape, expected = (
        found["token_embd.weight"].shape,
        (config["vocab_size"], config["hidden_size"]),
    )
    if shape != expected:
        raise WebmoeError(
            "bad-checkpoint", f"The embedding table is {shape}, but config.json says {expected}."
        )
    if "lm_head.weight" in checkpoint or not config.get("tie_word_embeddings", True):
        found |= modules(checkpoint, output="lm_head")
    return found | rope_frequencies(config)


def modules(checkpoint: Checkpoint, **names: str) -> Tensors:
    """Each module's weight, and its bias if it has one, from the checkpoint's name to GGUF's."""
    return {
        f"{target}.{part}": checkpoint.take(f"{module}.{part}")
        for target, module in names.items()
        for part in ("weight", "bias")
        if part == "weight" or f"{module}.{part}" in checkpoint
    }


def norms(layer: Checkpoint, second: str = "ffn_norm") -> Tensors:
    return modules(layer, attn_norm="input_layernorm", **{second: "post_attention_layernorm"})


def attention(module: Checkpoint, output: str = "o_proj") -> Tensors:
    return modules(module, attn_q="q_proj", attn_k="k_proj", attn_v="v_proj", attn_output=output)


def normed_attention(module: Checkpoint) -> Tensors:
    return attention(module) | modules(module, attn_q_norm="q_norm", attn_k_norm="k_norm")


def feed_forward(
    module: Checkpoint, names: tuple[str, ...] = PROJECTIONS, suffix: str = ""
) -> Tensors:
    targets = (f"ffn_{part}{suffix}" for part in ("gate", "up", "down"))
    return modules(module, **dict(zip(targets, names, strict=True)))


def gated(gate: Tensor, up: Tensor, down: Tensor, suffix: str = "_exps.weight") -> Tensors:
    return {f"ffn_gate{suffix}": gate, f"ffn_up{suffix}": up, f"ffn_down{suffix}": down}


def mixture(config: Config, module: Checkpoint, names: tuple[str, ...] = PROJECTIONS) -> Tensors:
    """The router and the experts, which a checkpoint holds stacked or one by one."""
    experts = module / "experts"
    if "gate_up_proj" in experts:
        stacks = [*experts.take("gate_up_proj").halves(), experts.take("down_proj")]
    else:
        numbers = range(config.expert_count)
        stacks = [Tensor.stack([experts.take(f"{n}.{p}.weight") for n in numbers]) for p in names]
    return modules(module, ffn_gate_inp="gate") | gated(stacks[0], stacks[1], stacks[2])
