"""The settings of real models, under the names in their config.json."""

from typing import Any, NamedTuple


class Shape(NamedTuple):
    published: str  # the mix of weight types in the file that most people download
    config: dict[str, Any]


def _shape(model_type: str, published: str, sizes: tuple[int, ...], **settings: Any) -> Shape:
    config = {"model_type": model_type, "rms_norm_eps": 1e-6, "tie_word_embeddings": False}
    return Shape(published, config | dict(zip(_SIZES, sizes, strict=True)) | settings)


_SIZES = (
    "num_hidden_layers",
    "hidden_size",
    "intermediate_size",
    "num_attention_heads",
    "num_key_value_heads",
    "head_dim",
    "vocab_size",
    "max_position_embeddings",
)

SHAPES = {
    "granite-1b-a400m": _shape(
        "granitemoe",
        "q4_k_m",
        (24, 1024, 512, 16, 8, 64, 49_155, 131_072),
        num_experts=32,
        num_experts_per_tok=8,
        rope_theta=1.5e6,
        tie_word_embeddings=True,
        attention_multiplier=1 / 64,
        embedding_multiplier=12,
        residual_multiplier=0.22,
        logits_scaling=6,
    ),
    "olmoe-1b-7b": _shape(
        "olmoe",
        "q4_k_m",
        (16, 2048, 1024, 16, 16, 128, 50_304, 4096),
        num_experts=64,
        num_experts_per_tok=8,
    ),
    "qwen3-30b-a3b": _shape(
        "qwen3_moe",
        "q4_k_m",
        (48, 2048, 6144, 32, 4, 128, 151_936, 40_960),
        num_experts=128,
        num_experts_per_tok=8,
        moe_intermediate_size=768,
        norm_topk_prob=True,
        rope_theta=1e6,
    ),
    "gpt-oss-20b": _shape(
        "gpt_oss",
        "mxfp4",
        (24, 2880, 2880, 64, 8, 64, 201_088, 131_072),
        num_experts=32,
        num_experts_per_tok=4,
        sliding_window=128,
        rope_theta=150_000,
        rope_scaling={"type": "yarn", "factor": 32, "original_max_position_embeddings": 4096},
    ),
    "gemma-4-26b-a4b": _shape(
        "gemma4_text",
        "qat",
        (30, 2816, 2112, 16, 8, 256, 262_144, 262_144),
        num_experts=128,
        top_k_experts=8,
        moe_intermediate_size=704,
        layer_types=(["sliding_attention"] * 5 + ["full_attention"]) * 5,
        sliding_window=1024,
        global_head_dim=512,
        num_global_key_value_heads=2,
        attention_k_eq_v=True,
        final_logit_softcapping=30,
        tie_word_embeddings=True,
        rope_parameters={
            "sliding_attention": {"rope_theta": 1e4},
            "full_attention": {
                "rope_type": "proportional",
                "rope_theta": 1e6,
                "partial_rotary_factor": 0.25,
            },
        },
    ),
    "qwen3-4b": _shape(
        "qwen3",
        "q4_k_m",
        (36, 2560, 9728, 32, 8, 128, 151_936, 40_960),
        rope_theta=1e6,
        tie_word_embeddings=True,
    ),
}
