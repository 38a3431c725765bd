"""The settings of each tiny model. No scale is left at a value that would hide its absence."""

from dataclasses import dataclass, field

SHARED = {
    "vocab_size": 611,  # a few more than the tokenizer has
    "hidden_size": 96,
    "intermediate_size": 160,
    "num_hidden_layers": 3,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 8192,
    "rms_norm_eps": 0.01,
    "rope_parameters": {"rope_type": "default", "rope_theta": 3000.0},
}


@dataclass(frozen=True)
class Recipe:
    model_type: str
    settings: dict
    tokenizer: str = "gpt-2"  # a pre-tokenizer's name, "sentencepiece" or "gemma4"
    gains: dict = field(default_factory=dict)  # by the end of a parameter's name
    mxfp4: bool = False


GRANITE = {
    "num_local_experts": 8,
    "num_experts_per_tok": 3,
    "tie_word_embeddings": True,
    "embedding_multiplier": 3.0,
    "attention_multiplier": 0.35,
    "residual_multiplier": 0.6,
    "logits_scaling": 1.5,
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 3000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
QWEN3_MOE = {
    "head_dim": 32,
    "intermediate_size": 224,
    "moe_intermediate_size": 160,
    "num_experts": 8,
    "num_experts_per_tok": 2,
    "norm_topk_prob": True,
}
GPT_OSS = {
    "head_dim": 32,
    "num_local_experts": 8,
    "num_experts_per_tok": 3,
    "sliding_window": 12,
    "max_position_embeddings": 131072,
    "rope_parameters": None,  # the published YaRN settings
}
# Gate and up are large enough to meet their clamps, and the sinks to compete with the keys.
GPT_OSS_GAINS = {"gate_up_proj": 4, "down_proj": 0.1, "sinks": 10, "q_proj.weight": 0.6}

RECIPES = {
    "granitemoe": Recipe("granitemoe", GRANITE),
    "granitemoe-shared": Recipe("granitemoeshared", GRANITE | {"shared_intermediate_size": 224}),
    "llama": Recipe("llama", {"rope_parameters": LLAMA3_ROPE}, "llama-bpe"),
    "mixtral": Recipe(
        "mixtral", {"num_local_experts": 8, "num_experts_per_tok": 2}, "sentencepiece"
    ),
    "qwen3": Recipe("qwen3", {"head_dim": 48, "tie_word_embeddings": True}, "qwen2"),
    "qwen3moe": Recipe("qwen3_moe", QWEN3_MOE, "qwen2"),
    "qwen3moe-mixed": Recipe(
        "qwen3_moe", QWEN3_MOE | {"num_hidden_layers": 4, "mlp_only_layers": [0, 2]}, "qwen2"
    ),
    # llama.cpp reads OLMoE only with as many key heads as query heads.
    "olmoe": Recipe(
        "olmoe", {"num_key_value_heads": 6, "num_experts": 9, "num_experts_per_tok": 3}, "olmo"
    ),
    "gpt-oss": Recipe("gpt_oss", GPT_OSS, "gpt-4o", GPT_OSS_GAINS),
    "gpt-oss-mxfp4": Recipe("gpt_oss", GPT_OSS, "gpt-4o", GPT_OSS_GAINS, mxfp4=True),
    "gemma4": Recipe(
        "gemma4_text",
        {
            "layer_types": ["sliding_attention", "sliding_attention", "full_attention"],
            "sliding_window": 12,
            "head_dim": 16,
            "global_head_dim": 32,
            "num_key_value_heads": 3,
            "num_global_key_value_heads": 2,
            "attention_k_eq_v": True,
            "rope_parameters": None,
            "hidden_size_per_layer_input": 0,
            "intermediate_size": 224,
            "enable_moe_block": True,
            "moe_intermediate_size": 160,
            "num_experts": 8,
            "top_k_experts": 2,
            "final_logit_softcapping": 12.0,
        },
        "gemma4",
        {
            "q_norm.weight": 0.3,
            "router.scale": 10,
            "lm_head.weight": 0.3,
            "model.norm.weight": 3,
        },
    ),
    "qwen35moe": Recipe(
        "qwen3_5_moe_text",
        QWEN3_MOE
        | {
            "num_hidden_layers": 4,
            "shared_expert_intermediate_size": 224,
            "linear_key_head_dim": 32,
            "linear_value_head_dim": 32,
            "linear_num_key_heads": 3,
            "linear_num_value_heads": 6,
            "rope_parameters": SHARED["rope_parameters"] | {"mrope_section": [2, 1, 1]},
        },
        "qwen35",
    ),
    "lfm2moe": Recipe(
        "lfm2_moe",
        QWEN3_MOE
        | {
            "head_dim": 16,
            "num_hidden_layers": 4,
            "layer_types": ["conv", "conv", "full_attention", "conv"],
            "num_dense_layers": 1,
            "num_experts_per_tok": 3,
            "norm_eps": 0.01,
        },
        "lfm2",
    ),
}

# Options that few published models use, and a model wide enough for K-quants.
EXTRAS = {
    "llama-biased": Recipe(
        "llama",
        {
            "attention_bias": True,
            "mlp_bias": True,
            "rope_parameters": {"rope_type": "linear", "rope_theta": 3000.0, "factor": 3.0},
        },
        gains={"bias": 0.3},
    ),
    "qwen3-yarn": Recipe(
        "qwen3",
        {
            "head_dim": 32,
            "max_position_embeddings": 1024,
            "rope_parameters": {
                "rope_type": "yarn",
                "rope_theta": 3000.0,
                "factor": 4.0,
                "original_max_position_embeddings": 256,
            },
        },
    ),
    "qwen3moe-wide": Recipe(
        "qwen3_moe",
        QWEN3_MOE | {"hidden_size": 256, "num_attention_heads": 8, "moe_intermediate_size": 256},
        "qwen2",
    ),
}
