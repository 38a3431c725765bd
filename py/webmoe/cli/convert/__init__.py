"""Makes a GGUF file from a Hugging Face checkpoint. docs/converting.md is the manual."""

from pathlib import Path

from webmoe.cli.convert.checkpoint import Checkpoint
from webmoe.cli.convert.families import find_family
from webmoe.cli.convert.model import Model
from webmoe.cli.convert.quantize import check_weight_type, quantize
from webmoe.cli.convert.source import Source
from webmoe.cli.convert.vocabulary import tokenizer_metadata
from webmoe.cli.convert.writer import check_writable, write_model
from webmoe.errors import WebmoeError


def convert(source: str | Path, out: str | Path, weight_type: str = "q4_0") -> None:
    """Writes the checkpoint in a folder, or on the Hub, to `out`: all of it or nothing."""
    weight_type = weight_type.lower()  # llama.cpp and file names spell it in capitals
    check_weight_type(weight_type)
    check_writable(Path(out))
    write_model(quantize(read_model(source), weight_type), Path(out))


def read_model(location: str | Path) -> Model:
    """The checkpoint under GGUF's names and in its layout. Weights are read only when written."""
    source = Source.find(str(location))
    try:
        return _read(source)
    except (AttributeError, ArithmeticError, LookupError, OSError, TypeError, ValueError) as error:
        raise WebmoeError(
            "bad-checkpoint",
            f"The files of {location} are malformed, or do not belong together: {error!r}.",
        ) from error


def _read(source: Source) -> Model:
    config = source.config()
    # All that can be refused without the weights is refused before they download.
    family = find_family(config)
    settings = family.settings(config)
    tokenizer = tokenizer_metadata(source, config)

    checkpoint = Checkpoint.open(source.weight_files())
    tensors = family.ends(config, checkpoint)
    for index in config.layers:
        block = family.block(config, checkpoint / "layers" / index)
        tensors |= {f"blk.{index}.{name}": tensor for name, tensor in block.items()}
    checkpoint.check_all_taken()
    metadata = {f"{family.ARCHITECTURE}.{key}": value for key, value in settings.items()}
    return Model(family.ARCHITECTURE, {"general.name": source.name} | metadata | tokenizer, tensors)
