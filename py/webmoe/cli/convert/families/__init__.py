"""One module for each family: its settings and its tensors, under the names llama.cpp reads."""

from typing import Protocol

from webmoe.cli.convert.checkpoint import Checkpoint
from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families import (
    gemma4,
    gpt_oss,
    granitemoe,
    lfm2moe,
    llama,
    olmoe,
    qwen3,
    qwen3moe,
    qwen35moe,
)
from webmoe.cli.convert.model import Metadata, Tensors
from webmoe.errors import WebmoeError


class Family(Protocol):
    ARCHITECTURE: str

    def settings(self, config: Config) -> Metadata:
        """The metadata, without the architecture's prefix."""

    def ends(self, config: Config, checkpoint: Checkpoint) -> Tensors:
        """The tensors outside the layers."""

    def block(self, config: Config, layer: Checkpoint) -> Tensors:
        """One layer's tensors, without their `blk.N.` prefix."""


FAMILIES: dict[str, Family] = {
    "gemma4_text": gemma4,
    "gpt_oss": gpt_oss,
    "granitemoe": granitemoe,
    "granitemoeshared": granitemoe,
    "lfm2_moe": lfm2moe,
    "llama": llama,
    "mistral": llama,
    "mixtral": llama,
    "olmoe": olmoe,
    "qwen3": qwen3,
    "qwen3_5_moe_text": qwen35moe,
    "qwen3_moe": qwen3moe,
}


def find_family(config: Config) -> Family:
    if (model_type := config["model_type"]) not in FAMILIES:
        raise WebmoeError(
            "unsupported-checkpoint",
            f"Cannot convert a model of type {model_type!r}. Known: {', '.join(FAMILIES)}.",
        )
    if (method := config.get("quantization_config", {}).get("quant_method", "mxfp4")) != "mxfp4":
        raise WebmoeError(
            "unsupported-checkpoint",
            f"The checkpoint is already quantized, by {method}. Convert the unquantized model.",
        )
    return FAMILIES[model_type]
