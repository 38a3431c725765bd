"""The name and shape of every tensor in a model's GGUF file."""

from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families.gemma4 import layers_of

type Shapes = dict[str, tuple[int, ...]]


def tensor_shapes(config: Config) -> Shapes:
    table = (config["vocab_size"], config["hidden_size"])
    shapes: Shapes = {"token_embd.weight": table, "output_norm.weight": table[1:]}
    if not config["tie_word_embeddings"]:
        shapes["output.weight"] = table
    if config["model_type"] == "gemma4_text":
        shapes["rope_freqs.weight"] = (config["global_head_dim"] // 2,)
    for index in config.layers:
        for name, shape in _block(config, index).items():
            shapes[f"blk.{index}.{name}{'' if '.' in name else '.weight'}"] = shape
    return shapes


def _block(config: Config, index: int) -> Shapes:
    width = (config["hidden_size"],)
    if (model_type := config["model_type"]) == "gemma4_text":
        return _gemma_block(config, config["layer_types"][index])
    shapes = _attention(config) | (_mixture(config) if config.expert_count else _dense(config))
    if model_type == "gpt_oss":
        biases = {f"{name}.bias": shape[:-1] for name, shape in shapes.items()}
        sinks = (config["num_attention_heads"],)
        norms = {"attn_norm": width, "post_attention_norm": width}
        return shapes | biases | norms | {"attn_sinks": sinks}
    if model_type == "olmoe":
        shapes |= {"attn_q_norm": shapes["attn_q"][:1], "attn_k_norm": shapes["attn_k"][:1]}
    elif model_type.startswith("qwen3"):
        shapes |= _head_norms(config)
    return shapes | {"attn_norm": width, "ffn_norm": width}


def _gemma_block(config: Config, kind: str) -> Shapes:
    own = layers_of(config, kind)
    shapes = _attention(own) | _head_norms(own) | _dense(config) | _mixture(config)
    if kind == "full_attention":
        del shapes["attn_v"]
    del shapes["ffn_gate_exps"]
    experts, inner, width = shapes.pop("ffn_up_exps")
    norms = ["attn_norm", "post_attention_norm", "ffn_norm", "pre_ffw_norm_2", "post_ffw_norm"]
    norms += ["post_ffw_norm_1", "post_ffw_norm_2"]
    shapes |= dict.fromkeys(norms, (width,))
    return shapes | {
        "ffn_gate_up_exps": (experts, 2 * inner, width),
        "ffn_gate_inp.scale": (width,),
        "ffn_down_exps.scale": (experts,),
        "layer_output_scale": (1,),
    }


def _attention(config: Config) -> Shapes:
    width = config["hidden_size"]
    queries = config["num_attention_heads"] * config.head_size
    keys = config["num_key_value_heads"] * config.head_size
    return {
        "attn_q": (queries, width),
        "attn_k": (keys, width),
        "attn_v": (keys, width),
        "attn_output": (width, queries),
    }


def _head_norms(config: Config) -> Shapes:
    return dict.fromkeys(["attn_q_norm", "attn_k_norm"], (config.head_size,))


def _dense(config: Config, inner: int | None = None) -> Shapes:
    up = (inner or config["intermediate_size"], config["hidden_size"])
    return {"ffn_gate": up, "ffn_up": up, "ffn_down": up[::-1]}


def _mixture(config: Config) -> Shapes:
    expert = _dense(config, config.get("moe_intermediate_size"))
    stacks: Shapes = {f"{n}_exps": (config.expert_count, *shape) for n, shape in expert.items()}
    return stacks | {"ffn_gate_inp": (config.expert_count, config["hidden_size"])}
