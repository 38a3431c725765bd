"""Descriptions of GPU memory. They hold no device object, so a model is planned without a GPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from webmoe.errors import WebmoeError
from webmoe.weights.gguf import TensorInfo

WORD_BYTES = 4  # an f32 or a u32
CHUNK_BYTES = 16  # the widest load
BINDING_ALIGNMENT = 256


def ceil_div(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, step: int) -> int:
    return ceil_div(value, step) * step


@dataclass(frozen=True)
class Buffer:
    """Buffers of one name and size are the same memory, also from one layout to the next."""

    name: str
    size_bytes: int

    @property
    def allocated_bytes(self) -> int:
        return round_up(max(self.size_bytes, 1), CHUNK_BYTES)


@dataclass(frozen=True)
class Constant(Buffer):
    """A buffer that `derive` fills once, from the values of a few small tensors."""

    sources: Sequence[TensorInfo] = field(compare=False)
    derive: Callable[..., bytes] = field(compare=False)

    def sized(self, words: int) -> Constant:
        """Itself. Kernels read past a short vector without complaint, so it is refused here."""
        if self.size_bytes != words * WORD_BYTES:
            raise misshapen(self.name, f"{self.size_bytes // WORD_BYTES} values", words)
        return self


class View(NamedTuple):
    buffer: Buffer
    offset: int
    size_bytes: int


def whole(buffer: Buffer) -> View:
    return View(buffer, 0, buffer.allocated_bytes)


def misshapen(name: str, found: str, expected: object) -> WebmoeError:
    return WebmoeError(
        "bad-model",
        f"In this model {name} has {found}, where the rest of the file calls for {expected}. "
        "Download or convert it again.",
    )
