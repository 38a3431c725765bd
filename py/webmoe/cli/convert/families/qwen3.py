"""Dense Qwen3."""

from webmoe.cli.convert.checkpoint import Checkpoint
from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families import common
from webmoe.cli.convert.model import Tensors

ARCHITECTURE = "qwen3"
settings = common.settings
ends = common.ends


def block(config: Config, layer: Checkpoint) -> Tensors:
    """A layer with a router is a mixture of experts, as in Qwen3-MoE and OLMoE."""
    mlp = layer / "mlp"
    ffn = common.mixture(config, mlp) if "gate.weight" in mlp else common.feed_forward(mlp)
    return common.norms(layer) | common.normed_attention(layer / "self_attn") | ffn
