"""The tensors in a checkpoint's safetensors files. Each must be taken, so none is lost unseen."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal

from webmoe.cli.convert.model import Array, Tensor
from webmoe.cli.convert.source import unreadable
from webmoe.errors import WebmoeError

DTYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2", "U8": "u1"}
WRAPPERS = re.compile(r"^(model\.|language_model\.)+")
# No part of predicting the next token of text: other senses, draft layers, derived values.
UNUSED = re.compile(r"^(visual|vision_tower|audio_tower|embed_vision|embed_audio|mtp)\.|inv_freq$")


@dataclass(frozen=True)
class Checkpoint:
    """The tensors not yet taken, or those of them under one module."""

    stored: dict[str, LocalTensor]
    prefix: str = ""

    @classmethod
    def open(cls, files: list[Path]) -> Checkpoint:
        named = {WRAPPERS.sub("", name): t for file in files for name, t in _index(file).items()}
        return cls({name: tensor for name, tensor in named.items() if not UNUSED.search(name)})

    def __truediv__(self, module: str | int) -> Checkpoint:
        return Checkpoint(self.stored, f"{self.prefix}{module}.")

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.stored

    def take(self, name: str, *, transposed: bool = False) -> Tensor:
        """As float32. `transposed` swaps the last two axes."""
        stored = self.take_stored(name)

        def view() -> Array:
            return mapped(stored).swapaxes(-1, -2) if transposed else mapped(stored)

        def read(rows: Array) -> Array:
            array = np.atleast_2d(view())
            values: Array = array[np.unravel_index(rows, array.shape[:-1])]
            if stored.dtype == "BF16":  # the upper half of a float32
                values = np.left_shift(values, 16, dtype=np.uint32).view(np.float32)
            return values.astype(np.float32, copy=False)

        return Tensor(view().shape, read)

    def take_stored(self, name: str) -> LocalTensor:
        if name not in self:
            raise WebmoeError("bad-checkpoint", f"The checkpoint lacks {self.prefix}{name}.")
        stored = self.stored.pop(self.prefix + name)
        if stored.dtype not in DTYPES:
            raise WebmoeError(
                "unsupported-checkpoint",
                f"{self.prefix}{name} is {stored.dtype}. Convert the unquantized model.",
            )
        if math.prod(stored.shape) * np.dtype(DTYPES[stored.dtype]).itemsize != (
            stored.data_range.size
        ):
            raise unreadable(stored.data_range.filename, f"{name} does not fill its shape")
        return stored

    def check_all_taken(self) -> None:
        if self.stored:
            raise WebmoeError(
                "unsupported-checkpoint",
                f"The architecture has no place for {len(self.stored)} of the checkpoint's "
                f"tensors, such as {next(iter(self.stored))}.",
            )


def mapped(stored: LocalTensor) -> Array:
    """Map anew for each read: pages count as this process's memory for as long as a map lives."""
    place = stored.data_range
    return np.asarray(
        np.memmap(place.filename, DTYPES[stored.dtype], "r", place.offset, stored.shape or (1,))
    )


def _index(file: Path) -> dict[str, LocalTensor]:
    try:
        tensors = SafetensorsLocal(file).tensors
    except ValueError as error:
        raise unreadable(file, "it is not a safetensors file") from error
    size_bytes = file.stat().st_size
    if any(t.data_range.offset + t.data_range.size > size_bytes for t in tensors.values()):
        raise unreadable(file, "it is cut short")
    return tensors
