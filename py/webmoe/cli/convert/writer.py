"""Writes a model as GGUF: in small pieces, on several cores, and all or nothing."""

import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from gguf import GGUF_DEFAULT_ALIGNMENT, GGUFValueType, GGUFWriter
from tqdm import tqdm

from webmoe.cli.convert.model import Array, Model, Tensor
from webmoe.errors import WebmoeError

PIECE_WEIGHTS = 1 << 20
MAX_THREADS = 16  # each holds a few float32 copies of one piece


def check_writable(path: Path) -> None:
    if path.exists() and not (path.is_file() and _may_replace(path)):
        raise WebmoeError(
            "cannot-write", f"{path} exists and is not a GGUF file. Choose another name."
        )


def _may_replace(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"GGUF", b"")


def write_model(model: Model, path: Path) -> None:
    check_writable(path)
    size_bytes = sum(_padded(_size_bytes(tensor)) for tensor in model.tensors.values())
    with (
        _replacing(path, size_bytes) as draft,
        tqdm(desc=path.name, total=size_bytes, unit="B", unit_scale=True, delay=0.5) as progress,
        ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool,
    ):
        offset = _write_header(model, draft)
        os.truncate(draft, offset + size_bytes)
        for tensor in model.tensors.values():
            step = max(1, PIECE_WEIGHTS // tensor.shape[-1])
            pieces = np.split(np.arange(tensor.row_count), range(step, tensor.row_count, step))
            for written in pool.map(partial(_write_rows, draft, offset, tensor), pieces):
                progress.update(written)
            offset += _padded(_size_bytes(tensor))


@contextmanager
def _replacing(path: Path, size_bytes: int) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only if the block succeeds."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if (free_bytes := shutil.disk_usage(path.parent).free) < size_bytes:
            raise OSError(f"it needs {size_bytes / 1e9:.2f} GB and {free_bytes / 1e9:.2f} are free")
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise WebmoeError("cannot-write", f"Cannot write {path}: {error}.") from error


def _write_header(model: Model, path: Path) -> int:
    """Returns where the first tensor starts."""
    with closing(GGUFWriter(path, model.architecture)) as writer:
        for key, value in model.metadata.items():
            # llama.cpp insists on unsigned counts, where the library would guess signed.
            kind = GGUFValueType.UINT32 if type(value) is int else GGUFValueType.get_type(value)
            writer.add_key_value(key, value, kind)
        for name, tensor in model.tensors.items():
            size_bytes = _size_bytes(tensor)
            writer.add_tensor_info(name, tensor.shape, np.dtype("f4"), size_bytes, tensor.type)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
    return _padded(path.stat().st_size)


def _write_rows(path: Path, offset: int, tensor: Tensor, rows: Array) -> int:
    with path.open("r+b") as file:
        file.seek(offset + int(rows[0]) * tensor.row_bytes)
        return file.write(np.ascontiguousarray(tensor.read(rows)).data)


def _size_bytes(tensor: Tensor) -> int:
    return tensor.row_count * tensor.row_bytes


def _padded(size_bytes: int) -> int:
    return GGUFWriter.ggml_pad(size_bytes, GGUF_DEFAULT_ALIGNMENT)
