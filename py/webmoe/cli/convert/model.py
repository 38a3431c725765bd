"""A model on its way into a GGUF file: metadata, and tensors that are read a few rows at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType
from numpy.typing import NDArray

type Array = NDArray[Any]
type Metadata = dict[str, Any]


@dataclass(frozen=True)
class Tensor:
    """Rows run along the last axis, and are numbered through all the other axes."""

    shape: tuple[int, ...]
    read: Callable[[Array], Array]  # row numbers -> those rows, as stored in `type`
    type: GGMLQuantizationType = GGMLQuantizationType.F32

    @classmethod
    def of(cls, values: Array) -> Tensor:
        matrix = values.astype(np.float32).reshape(-1, values.shape[-1])
        return cls(values.shape, lambda rows: matrix[rows])

    @classmethod
    def stack(cls, parts: Sequence[Tensor]) -> Tensor:
        if len(shapes := {part.shape for part in parts}) != 1:
            raise ValueError(f"experts of one layer have the shapes {sorted(shapes)}")

        def read(rows: Array) -> Array:
            part, row = np.divmod(rows, parts[0].row_count)
            runs = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(part)) + 1)
            return np.concatenate([parts[part[run[0]]].read(row[run]) for run in runs])

        return cls((len(parts), *parts[0].shape), read, parts[0].type)

    @property
    def row_count(self) -> int:
        return math.prod(self.shape[:-1])

    @property
    def row_bytes(self) -> int:
        block_weights, block_bytes = GGML_QUANT_SIZES[self.type]
        return self.shape[-1] // block_weights * block_bytes

    def map(self, function: Callable[[Array], Array]) -> Tensor:
        return replace(self, read=lambda rows: function(self.read(rows)))

    def squeeze(self) -> Tensor:
        return replace(self, shape=(*(n for n in self.shape[:-1] if n > 1), self.shape[-1]))

    def pick_columns(self, order: Array) -> Tensor:
        return replace(self.map(lambda rows: rows[:, order]), shape=(*self.shape[:-1], len(order)))

    def pick_rows(self, order: Array) -> Tensor:
        """The same choice of rows from each matrix of a stack."""

        def read(rows: Array) -> Array:
            matrix, row = np.divmod(rows, len(order))
            return self.read(matrix * self.shape[-2] + order[row])

        return Tensor((*self.shape[:-2], len(order), self.shape[-1]), read, self.type)

    def halves(self) -> tuple[Tensor, Tensor]:
        first, second = np.arange(self.shape[-2]).reshape(2, -1)
        return self.pick_rows(first), self.pick_rows(second)


type Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Model:
    architecture: str
    metadata: Metadata
    tensors: Tensors
