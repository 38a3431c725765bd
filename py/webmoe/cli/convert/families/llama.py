"""Llama, SmolLM2, Mistral and Mixtral."""

import numpy as np

from webmoe.cli.convert.checkpoint import Checkpoint
from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families import common
from webmoe.cli.convert.model import Metadata, Tensors

ARCHITECTURE = "llama"
ends = common.ends


def settings(config: Config) -> Metadata:
    found = common.settings(config)
    # This architecture has no window in GGUF. Up to the window's length, that changes nothing.
    if window := config.get("sliding_window"):
        found["context_length"] = min(window, found["context_length"])
    return found


def block(config: Config, layer: Checkpoint) -> Tensors:
    if not config.expert_count:
        mlp = common.feed_forward(layer / "mlp")
    else:
        module = "mlp" if "mlp.gate.weight" in layer else "block_sparse_moe"
        mlp = common.mixture(config, layer / module, common.NUMBERED_PROJECTIONS)
    return common.norms(layer) | paired_attention(config, layer / "self_attn") | mlp


def paired_attention(config: Config, module: Checkpoint) -> Tensors:
    """transformers turns dimension i of a head with i + half. Here they become neighbours."""
    found = common.attention(module)
    for name, tensor in found.items():
        if name.startswith(("attn_q.", "attn_k.")):
            order = np.arange(tensor.shape[0]).reshape(-1, 2, config.head_size // 2)
            pick = tensor.pick_columns if name.endswith(".bias") else tensor.pick_rows
            found[name] = pick(order.swapaxes(1, 2).ravel())
    return found
