"""A model file as layers see it: settings by key, and tensors by name, not yet read."""

import copy
import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from webmoe.errors import WebmoeError
from webmoe.gpu.buffers import WORD_BYTES, Constant, misshapen
from webmoe.gpu.kernels.mixture import MAX_LAYERS
from webmoe.gpu.kernels.products import Activation, Linear
from webmoe.gpu.matrix import Matrix, RowFormat, Rows
from webmoe.gpu.tuning import Tuning
from webmoe.weights.gguf import Header, Span, TensorInfo

MAX_COLUMNS = 2**20
MAX_COUNT = 2**30
MAX_VECTOR_VALUES = 2**22


@dataclass(frozen=True)
class Layout:
    """The choices that decide how much GPU memory a model takes."""

    tuning: Tuning
    context_tokens: int
    chunk_tokens: int  # the most that a prefill pass takes
    expert_slots: int  # in each layer
    half_cache: bool = True  # keys and values in f16; without it, everything is f32
    embedding_on_host: bool = False


class Weights:
    """Names are relative to a `prefix` such as "blk.3.", keys to the architecture's name."""

    def __init__(self, header: Header, layout: Layout) -> None:
        self.layout = layout
        self.prefix = ""
        self.layer = 0
        self.resident: dict[str, Matrix] = {}  # the matrices to load up front
        self.unused = dict.fromkeys(header.tensors)
        self._header = header
        self._groups: dict[str, int] = {}  # of each used tensor, in the download order

    def blocks(self, count: int | None = None) -> Iterator[Weights]:
        count = self.count("block_count") if count is None else count
        if not 0 < count <= MAX_LAYERS:
            raise misshapen("block_count", f"the value {count}", f"1 to {MAX_LAYERS}")
        for layer in range(count):
            block = copy.copy(self)
            block.prefix, block.layer = f"blk.{layer}.", layer
            yield block

    def setting(self, key: str, default: Any = None) -> Any:
        """A list in the file has a value for each layer."""
        metadata = self._header.metadata
        value = metadata.get(f"{metadata['general.architecture']}.{key}", default)
        if isinstance(value, Sequence) and not isinstance(value, str):
            value = value[self.layer] if self.layer < len(value) else None
        if value is None:
            raise WebmoeError("bad-model", f"This model lacks the setting {key}. Convert it again.")
        return value

    def count(self, key: str, default: int | None = None, least: int = 1) -> int:
        value = self.setting(key, default)
        if not isinstance(value, int) or not least <= value <= MAX_COUNT:
            raise misshapen(key, f"the value {value!r:.40}", f"{least} to {MAX_COUNT:,}")
        return int(value)

    def number(self, key: str, default: float | None = None) -> float:
        """As in llama.cpp, 0 stands for the default."""
        value = self.setting(key, default) or default
        if not isinstance(value, int | float) or not (value == 0 or 1e-30 < value < 1e30):
            raise misshapen(key, f"the value {value!r:.40}", "a positive number")
        return float(value)

    def has(self, name: str) -> bool:
        return self.prefix + name in self._header.tensors

    def skip(self, prefix: str) -> None:
        for name in [name for name in self.unused if name.startswith(prefix)]:
            del self.unused[name]

    def download_order(self) -> list[list[Span]]:
        """The dense weights, then each layer's experts."""
        groups: defaultdict[int, list[Span]] = defaultdict(list)
        for name, group in self._groups.items():
            groups[group].append(self._header.tensors[name].span)
        return [sorted(groups[group]) for group in sorted(groups)]

    def tensor(self, name: str, paged: bool = False) -> TensorInfo:
        if not self.has(name):
            raise WebmoeError(
                "bad-model", f"This model lacks the tensor {self.prefix}{name}. Convert it again."
            )
        self.unused.pop(self.prefix + name, None)
        self._groups[self.prefix + name] = 1 + self.layer if paged else 0
        return self._header.tensors[self.prefix + name]

    def vector(self, *names: str, derive: Callable[..., bytes] | None = None) -> Constant:
        """Small tensors, end to end, as f32. `derive` may rework their values, keeping the size."""
        sources = [self.tensor(name) for name in names]
        values = sum(math.prod(source.shape) for source in sources)
        if values > MAX_VECTOR_VALUES or any(source.type.block_weights > 1 for source in sources):
            raise misshapen(sources[0].name, f"{values} {sources[0].type.name} values", "a vector")
        name = " ".join(source.name for source in sources)
        return Constant(name, values * WORD_BYTES, sources, derive or _join)

    def optional_vector(self, *names: str) -> Constant | None:
        return self.vector(*names) if any(map(self.has, names)) else None

    def rows(self, name: str, experts: int | None = None) -> Rows:
        """The rows of a dense matrix, or of each of the `experts` matrices in a tensor."""
        tensor = self.tensor(name, paged=experts is not None)
        experts = experts or 1
        *outer, columns = tensor.shape
        count = outer[-1] if outer else 1
        if math.prod(outer) != experts * count or columns > MAX_COLUMNS:
            raise misshapen(tensor.name, f"the shape {tensor.shape}", f"{experts} matrices")
        part, offset, size_bytes = tensor.span
        stride = size_bytes // experts
        form = RowFormat(tensor.type, columns)
        return Rows(tensor.name, form, count, lambda expert: (part, offset + expert * stride))

    def matrix(self, *halves: Sequence[str]) -> Matrix:
        runs = [[self.rows(f"{name}.weight") for name in half] for half in halves]
        matrix = Matrix(runs, self.layout.tuning.binding_bytes)
        return self.resident.setdefault(matrix.name, matrix)

    def linear(self, *names: str) -> Linear:
        """One product whose outputs are those of the named matrices, end to end."""
        biases = [f"{name}.bias" for name in names]
        return Linear(self.matrix(names), self.optional_vector(*biases))

    def gated(self, gate: str, up: str, activation: Activation) -> Linear:
        bias = self.optional_vector(f"{gate}.bias", f"{up}.bias")
        return Linear(self.matrix([gate], [up]), bias, activation)


def _join(*vectors: array[float]) -> bytes:
    return b"".join(vectors)
