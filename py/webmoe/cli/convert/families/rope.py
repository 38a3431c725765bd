"""Rotary position settings. A scaling that GGUF has no key for becomes a table of divisors."""

import numpy as np

from webmoe.cli.convert.config import Config
from webmoe.cli.convert.model import Metadata, Tensor, Tensors
from webmoe.errors import WebmoeError

DEFAULT_BASE = 10_000.0
NEVER_TURNS = 1e30


def rope_settings(config: Config) -> Metadata:
    rope = config.rope
    found = {
        "rope.freq_base": float(rope.get("rope_theta", DEFAULT_BASE)),
        "rope.dimension_count": config.head_size,
    }
    if (kind := rope["rope_type"]) in ("default", "llama3", "proportional"):
        return found
    if kind not in ("linear", "yarn"):
        raise WebmoeError("unsupported-checkpoint", f"Cannot convert RoPE scaling {kind!r}.")
    found |= {"rope.scaling.type": kind, "rope.scaling.factor": float(rope["factor"])}
    if kind == "yarn":
        rope.require(beta_fast=32, beta_slow=1, attention_factor=None, mscale=None)
        found["rope.scaling.original_context_length"] = rope.get(
            "original_max_position_embeddings", config["max_position_embeddings"]
        )
    return found


def rope_frequencies(config: Config) -> Tensors:
    rope = config.rope
    pairs = np.arange(config.head_size // 2)
    if rope["rope_type"] == "llama3":
        # Slow waves are stretched by the factor, fast ones kept, and those between blended.
        frequency = rope.get("rope_theta", DEFAULT_BASE) ** (-pairs / len(pairs))
        turns = rope["original_max_position_embeddings"] * frequency / (2 * np.pi)
        kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
        divisors = 1 / (kept + (1 - kept) / rope["factor"])
    elif rope["rope_type"] == "proportional":
        turning = int(len(pairs) * rope.get("partial_rotary_factor", 1))
        divisors = np.where(pairs < turning, rope.get("factor", 1.0), NEVER_TURNS)
    else:
        return {}
    return {"rope_freqs.weight": Tensor.of(divisors)}
