"""OLMoE. Its tensors have Qwen3-MoE's names; the norms of q and k are wider."""

from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families import common, qwen3
from webmoe.cli.convert.model import Metadata

ARCHITECTURE = "olmoe"
ends = common.ends
block = qwen3.block


def settings(config: Config) -> Metadata:
    config.require(norm_topk_prob=False, clip_qkv=None)
    return common.settings(config)
