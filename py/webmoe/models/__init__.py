"""The architectures, by their names in GGUF."""

from collections.abc import Callable

from webmoe.errors import WebmoeError
from webmoe.layers.transformer import Transformer
from webmoe.layers.weights import Weights
from webmoe.models.gemma4 import gemma4
from webmoe.models.gpt_oss import gpt_oss
from webmoe.models.granitemoe import granitemoe
from webmoe.models.lfm2moe import lfm2moe
from webmoe.models.llama import llama
from webmoe.models.olmoe import olmoe
from webmoe.models.qwen3 import qwen3
from webmoe.models.qwen35moe import qwen35moe
from webmoe.weights.gguf import Header

ARCHITECTURES: dict[str, Callable[[Weights], Transformer]] = {
    "gemma4": gemma4,
    "gpt-oss": gpt_oss,
    "granitemoe": granitemoe,
    "lfm2moe": lfm2moe,
    "llama": llama,
    "olmoe": olmoe,
    "qwen3": qwen3,
    "qwen35moe": qwen35moe,
    "qwen3moe": qwen3,
}


def architecture_of(header: Header) -> str:
    name = header.metadata.get("general.architecture")
    if not isinstance(name, str) or name not in ARCHITECTURES:
        raise WebmoeError(
            "unsupported-architecture",
            f"This model's architecture is {name!r:.80}; webmoe runs {', '.join(ARCHITECTURES)}.",
        )
    return name
