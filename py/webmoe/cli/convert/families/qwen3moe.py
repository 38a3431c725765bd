"""Qwen3-MoE: Qwen3 with experts in all or some of its layers."""

from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families import common, qwen3
from webmoe.cli.convert.model import Metadata

ARCHITECTURE = "qwen3moe"
ends = common.ends
block = qwen3.block


def settings(config: Config) -> Metadata:
    Config({"norm_topk_prob": False} | config.values).require(norm_topk_prob=True)
    return common.settings(config)
