"""What a GGUF header says: the metadata, and where each tensor lies."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from webmoe.errors import WebmoeError
from webmoe.weights.header_bytes import HeaderBytes, Read, SkipStrings, skip_strings
from webmoe.weights.types import WEIGHT_TYPES, WeightType

MAX_KEYS = 16_384
MAX_TENSORS = 65_536
MAX_DIMENSIONS = 4
MAX_MODEL_BYTES = 2**40
SIGNATURE_BYTES = 24  # magic, version, and the two counts

_TYPES_BY_ID = {weight_type.ggml_id: weight_type for weight_type in WEIGHT_TYPES.values()}
# ggml's other types, so that a refusal can name them.
_OTHER_TYPES = {
    9: "Q8_1", 15: "Q8_K", 16: "IQ2_XXS", 17: "IQ2_XS", 18: "IQ3_XXS", 19: "IQ1_S", 21: "IQ3_S",
    22: "IQ2_S", 24: "I8", 25: "I16", 26: "I32", 27: "I64", 28: "F64", 29: "IQ1_M",
    31: "Q4_0_4_4", 32: "Q4_0_4_8", 33: "Q4_0_8_8", 34: "TQ1_0", 35: "TQ2_0", 40: "NVFP4",
    41: "Q1_0",
}  # fmt: skip


class Span(NamedTuple):
    """Bytes of a model. `part` counts the files of a split model from 0."""

    part: int
    offset: int
    size_bytes: int

    @property
    def end(self) -> int:
        return self.offset + self.size_bytes


@dataclass(frozen=True)
class TensorInfo:
    name: str
    shape: tuple[int, ...]  # NumPy's order: outermost first
    type: WeightType
    span: Span


@dataclass(frozen=True)
class Header:
    metadata: Mapping[str, Any]
    tensors: Mapping[str, TensorInfo]


@dataclass(frozen=True)
class Part:
    """The header of one file."""

    name: str
    metadata: Mapping[str, Any]
    tensors: Sequence[TensorInfo]  # in the order of their bytes
    header_bytes: int
    size_bytes: int  # up to the end of the last tensor

    @property
    def index(self) -> int:
        return int(self.metadata.get("split.no", 0))

    @property
    def count(self) -> int:
        return int(self.metadata.get("split.count", 1)) or 1


async def read_part(
    read: Read, name: str, size_bytes: int | None, skip: SkipStrings = skip_strings
) -> Part:
    """Parses one file's header. `size_bytes` is the file's size, where that is known."""
    cursor = HeaderBytes(read, name, size_bytes, skip)
    check_signature(await cursor.peek(SIGNATURE_BYTES), name)
    await cursor.numbers("I", 2)
    tensor_count, key_count = await cursor.numbers("Q", 2)
    if tensor_count > MAX_TENSORS or key_count > MAX_KEYS:
        raise cursor.damaged(f"it claims {tensor_count:,} tensors and {key_count:,} metadata keys")

    metadata = await _read_metadata(cursor, key_count)
    entries = [await _read_tensor(cursor) for _ in range(tensor_count)]
    data_start = cursor.position + -cursor.position % metadata.get("general.alignment", 32)
    index = metadata.get("split.no", 0)
    tensors = [
        TensorInfo(
            tensor, shape, kind, Span(index, data_start + at, kind.size_bytes(math.prod(shape)))
        )
        for tensor, shape, kind, at in sorted(entries, key=lambda entry: entry[3])
    ]
    end = tensors[-1].span.end if tensors else cursor.position
    for first, second in pairwise(tensors):
        if first.span.end > second.span.offset:
            raise cursor.damaged(f"tensors {first.name!r:.80} and {second.name!r:.80} overlap")
    if end > MAX_MODEL_BYTES:
        raise cursor.damaged(f"it claims {end:,} bytes of tensors")
    if size_bytes is not None and end > size_bytes:
        raise WebmoeError(
            "truncated-file",
            f"{name} is cut short: it has {size_bytes:,} bytes of the {end:,} that its header "
            "describes. Download or copy it again.",
        )
    return Part(name, metadata, tensors, cursor.position, end)


def check_signature(start: bytes, name: str) -> None:
    """Refuses a file that does not begin as GGUF does, and says what it is instead."""
    if start.startswith(b"GGUF"):
        version = int.from_bytes(start[4:8], "little")
        if version in (2, 3) or len(start) < 8:
            return
        form = "big-endian GGUF" if version >= 2**24 else f"GGUF version {version}"
        raise WebmoeError(
            "unsupported-gguf",
            f"{name} is {form}; webmoe reads little-endian versions 2 and 3. Convert it again.",
        )
    if not start:
        cause = "it is empty. Download or copy it again"
    elif start.startswith(b"version https://git-lfs"):
        cause = "it is a Git LFS pointer. Use the file's download link, or run `git lfs pull`"
    elif start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        cause = "it is a web page. Use the link that downloads the .gguf file itself"
    elif start.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        cause = "it is an archive. Unpack it, or run `webmoe convert` if it is a checkpoint"
    else:
        cause = "it does not begin with 'GGUF'. Choose a .gguf file, or run `webmoe convert`"
    raise WebmoeError("not-gguf", f"{name} is not a GGUF file: {cause}.")


async def _read_metadata(cursor: HeaderBytes, count: int) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    for _ in range(count):
        key = await cursor.string()
        if key in metadata:
            raise cursor.damaged(f"the key {key!r:.80} appears twice")
        metadata[key] = await cursor.value()
    for key, least in (("general.alignment", 1), ("split.no", 0), ("split.count", 0)):
        value = metadata.get(key, least)
        if not isinstance(value, int) or not least <= value < 2**17:
            raise cursor.damaged(f"{key} is {value!r:.80}")
    return metadata


async def _read_tensor(cursor: HeaderBytes) -> tuple[str, tuple[int, ...], WeightType, int]:
    """Returns the name, the shape, the type, and the offset from the start of the data."""
    name, dimensions = await cursor.string(), await cursor.number("I")
    if not 1 <= dimensions <= MAX_DIMENSIONS:
        raise cursor.damaged(f"tensor {name!r:.80} claims {dimensions:,} dimensions")
    shape = (await cursor.numbers("Q", dimensions))[::-1]
    type_id, offset = await cursor.number("I"), await cursor.number("Q")
    if type_id not in _TYPES_BY_ID:
        raise WebmoeError(
            "unsupported-weight-type",
            f"{cursor.name} stores {name!r:.80} as {_OTHER_TYPES.get(type_id, f'type {type_id}')}, "
            f"which webmoe cannot run. It runs {', '.join(WEIGHT_TYPES).upper()}: choose another "
            "quantization, such as Q4_K_M.",
        )
    weight_type = _TYPES_BY_ID[type_id]
    if 0 in shape or shape[-1] % weight_type.block_weights:
        raise cursor.damaged(f"tensor {name!r:.80} cannot be {weight_type.name} of shape {shape}")
    return name, shape, weight_type, offset


def join_parts(parts: Sequence[Part]) -> Header:
    """The header of a whole model, from those of its files in any order."""
    parts = sorted(parts, key=lambda part: part.index)
    count = parts[0].count
    indices = [part.index for part in parts]
    tensors = {tensor.name: tensor for part in parts for tensor in part.tensors}
    if len(set(indices)) < len(parts) or any(
        part.count != count or part.index >= count for part in parts
    ):
        raise _mismatch(parts)
    if missing := sorted(set(range(count)) - set(indices)):
        raise WebmoeError(
            "missing-part",
            f"{parts[0].name} is one of {count} files that make a model, and part "
            f"{missing[0] + 1} is missing. Choose all {count} files together.",
        )
    listed = sum(len(part.tensors) for part in parts)
    if parts[0].metadata.get("split.tensors.count", listed) != listed:
        raise _mismatch(parts)
    if len(tensors) != listed:
        raise WebmoeError(
            "bad-gguf", f"{parts[0].name} names a tensor twice. Download or convert it again."
        )
    return Header(parts[0].metadata, tensors)


def _mismatch(parts: Sequence[Part]) -> WebmoeError:
    names = ", ".join(part.name for part in parts[:4])
    return WebmoeError(
        "mismatched-parts",
        f"These files are not the parts of one model: {names}. "
        "Choose one .gguf file, or all the parts of one split model.",
    )
