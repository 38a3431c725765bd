"""Random-weight GGUF files in the shapes of real models, for measuring speed without a download."""

from pathlib import Path

from gguf import GGML_QUANT_VERSION

from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families import find_family
from webmoe.cli.convert.model import Model
from webmoe.cli.convert.writer import write_model
from webmoe.cli.shapes.catalogue import SHAPES
from webmoe.cli.shapes.layout import tensor_shapes
from webmoe.cli.shapes.mixes import MIXES, stored_types
from webmoe.cli.shapes.random_weights import random_tensors
from webmoe.cli.shapes.vocabulary import synthetic_tokenizer
from webmoe.errors import WebmoeError

__all__ = ["MIXES", "SHAPES", "random_model", "write_random_model"]


def write_random_model(
    shape: str, path: str | Path, mix: str = "q4_0", *, layers: int | None = None
) -> None:
    """The same bytes on every call. `layers` keeps only so many of the first layers."""
    write_model(random_model(shape, mix, layers=layers), Path(path))


def random_model(shape: str, mix: str, *, layers: int | None = None) -> Model:
    for kind, name, known in (("shape", shape, SHAPES), ("mix", mix, MIXES)):
        if name not in known:
            raise WebmoeError("unknown-shape", f"No {kind} {name!r}. Choose {', '.join(known)}.")
    values = dict(SHAPES[shape].config)
    if layers is not None:
        if not 1 <= layers <= values["num_hidden_layers"]:
            raise WebmoeError(
                "unknown-shape", f"{shape} has 1 to {values['num_hidden_layers']} layers."
            )
        values["num_hidden_layers"] = layers
        if "layer_types" in values:
            values["layer_types"] = values["layer_types"][:layers]
    config = Config(values)
    family = find_family(config)
    settings = family.settings(config)

    shapes = tensor_shapes(config)
    rule = SHAPES[shape].published if mix == "published" else mix
    types = stored_types(rule, shapes, len(config.layers))
    metadata = {
        "general.name": f"{shape} ({mix}, random weights)",
        "general.quantization_version": GGML_QUANT_VERSION,
        **{f"{family.ARCHITECTURE}.{key}": value for key, value in settings.items()},
        **synthetic_tokenizer(config["vocab_size"]),
    }
    return Model(family.ARCHITECTURE, metadata, random_tensors(shapes, types, config))
