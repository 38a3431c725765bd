"""Turns a MODEL argument into GGUF files on this disk, converting a checkpoint once."""

import hashlib
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote, unquote

from webmoe.cli.locations import is_address, parse_hub_id, typed_path
from webmoe.errors import WebmoeError
from webmoe.weights.gguf import Header, Part, join_parts, read_part
from webmoe.weights.sources import group_pieces, is_model_file, model_name, siblings, without_piece

DEFAULT_MODEL = "ibm-granite/granite-3.1-1b-a400m-instruct"
WEIGHT_TYPE = "q4_0"
CACHE_SETTING = "WEBMOE_CACHE"
CACHE_FORMAT = "converted-1"  # a new name whenever the converter's output changes
_READ_BYTES = 2**20


@dataclass(frozen=True)
class LocalPart:
    """One GGUF file, which may be cut into pieces."""

    pieces: Sequence[Path]

    @property
    def name(self) -> str:
        return without_piece(_with_suffix(self.pieces[0].name))

    @property
    def size_bytes(self) -> int:
        return sum(piece.stat().st_size for piece in self.pieces)

    def read(self, offset: int, size: int) -> bytes:
        content = b""
        for piece in self.pieces:
            with piece.open("rb") as opened:
                opened.seek(offset)
                content += opened.read(size - len(content))
            offset = max(offset - piece.stat().st_size, 0)
        return content


@dataclass(frozen=True)
class LocalModel:
    name: str
    files: tuple[Path, ...]  # in order

    @property
    def parts(self) -> list[LocalPart]:
        groups = group_pieces([file.name for file in self.files])
        return [LocalPart([self.files[index] for index in group]) for group in groups]

    @property
    def mounts(self) -> dict[str, Path]:
        """The files by their path in a site. What lies beside them is not served."""
        return {f"models/{_with_suffix(file.name)}": file for file in self.files}

    @property
    def url_path(self) -> str:
        return quote(next(iter(self.mounts)))

    @property
    def size_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.files)

    def read_header(self) -> Header:
        return join_parts([_read_header(part) for part in self.parts])

    def description(self) -> dict[str, Any]:
        """The model as site.json names it to the page."""
        return {"name": self.name, "url": self.url_path, "sizeBytes": self.size_bytes}


def find_model(argument: str) -> LocalModel:
    """`argument` is a GGUF file, a checkpoint folder or a Hub id."""
    path = typed_path(argument)
    if argument and path.is_dir():
        return _converted(str(path), _folder_name(path.resolve()), _folder_identity(path.resolve()))
    if path.is_file() or (is_model_file(path.name) and not is_address(argument)):
        return _gguf_model(path)
    if hub_id := parse_hub_id(argument):
        return _converted(hub_id, hub_id.partition("/")[2], argument)
    raise WebmoeError(
        "no-model",
        f"{argument!r} is not a file, a folder, or a checkpoint's Hub id (owner/name). For a GGUF "
        "file on the web, download it and give its path, or paste its address into the chat page.",
    )


def random_model(label: str) -> LocalModel:
    """Random weights in a real model's shape, for timing. `label` is SHAPE or SHAPE:MIX."""
    shape, _, mix = label.partition(":")
    file = cache_folder() / CACHE_FORMAT / "random" / f"{shape}-{mix or WEIGHT_TYPE}.gguf"
    if not file.is_file():
        from webmoe.cli.shapes import write_random_model  # slow to import

        write_random_model(shape, file, mix or WEIGHT_TYPE)
    return _gguf_model(file)


def _with_suffix(name: str) -> str:
    return name if is_model_file(name) else f"{name}.gguf"


def _gguf_model(path: Path) -> LocalModel:
    names = [unquote(name) for name in siblings(quote(path.name))]
    model = LocalModel(model_name(path.name), tuple(map(path.with_name, names)))
    try:
        model.read_header()  # a damaged or incomplete model is refused before a browser starts
    except OSError as error:
        raise WebmoeError("no-model", f"Cannot read {error.filename}: {error.strerror}.") from error
    return model


def _read_header(part: LocalPart) -> Part:
    async def read(offset: int, size: int) -> bytes:
        return part.read(offset, max(size, _READ_BYTES))

    try:
        read_part(read, str(part.pieces[0]), part.size_bytes).send(None)
    except StopIteration as done:
        return cast(Part, done.value)
    raise AssertionError("`read` never waits, so one step runs all of it")


def _folder_name(folder: Path) -> str:
    """In the Hub's cache, a checkpoint's folder is named for its commit."""
    cached = re.search(r"/models--[^/]+--([^/]+)/snapshots/[^/]+$", folder.as_posix())
    return cached[1] if cached else folder.name


def _folder_identity(folder: Path) -> str:
    """It changes with any file of the checkpoint."""
    files = sorted(file for file in folder.iterdir() if file.is_file())
    models = [file for file in files if is_model_file(file.name)]
    if models and folder / "config.json" not in files:
        raise WebmoeError("no-model", f"{folder} is a folder. Name one file, such as {models[0]}.")
    states = ((file.name, file.stat()) for file in files)
    return repr((folder, [(name, stat.st_size, stat.st_mtime_ns) for name, stat in states]))


def _converted(source: str, name: str, identity: str) -> LocalModel:
    folder = cache_folder() / CACHE_FORMAT / hashlib.sha256(identity.encode()).hexdigest()[:12]
    file = folder / f"{name}-{WEIGHT_TYPE}.gguf"
    if not file.is_file():
        from webmoe.cli.convert import convert  # slow to import, and seldom needed

        print(f"Converting {source}, once, to {file}", file=sys.stderr)
        convert(source, file, WEIGHT_TYPE)
    return LocalModel(name, (file,))


def cache_folder() -> Path:
    if chosen := os.environ.get(CACHE_SETTING):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "webmoe"
