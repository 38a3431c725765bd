"""Turns a MODEL argument into GGUF files on this disk, converting a checkpoint once."""

import hashlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from webmoe.cli.hub import parse_hub_id
from webmoe.errors import WebmoeError
from webmoe.weights.sources import is_model_file, model_name, siblings

DEFAULT_MODEL = "ibm-granite/granite-3.1-1b-a400m-instruct"
WEIGHT_TYPE = "q4_0"
CACHE_SETTING = "WEBMOE_CACHE"
CACHE_FORMAT = "converted-1"  # a new name whenever the converter's output changes


@dataclass(frozen=True)
class LocalModel:
    name: str
    files: tuple[Path, ...]  # one, or the parts of a split model in order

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

    def description(self) -> dict[str, Any]:
        """The model as site.json names it to the page."""
        return {"name": self.name, "url": self.url_path, "sizeBytes": self.size_bytes}


def find_model(argument: str) -> LocalModel:
    """`argument` is a GGUF file, a checkpoint folder or a Hub id."""
    path = Path(argument).expanduser()
    if path.is_file() or (is_model_file(path.name) and not path.is_dir()):
        return _gguf_model(path)
    return _converted(argument, path)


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
    names = map(unquote, siblings(quote(path.name)))
    model = LocalModel(model_name(path.name), tuple(map(path.with_name, names)))
    for file in model.files:
        try:
            with file.open("rb") as opened:
                magic = opened.read(4)
        except OSError as error:
            message = f"Cannot read {file}: {error.strerror}. A GGUF model must be on this disk."
            raise WebmoeError("no-model", message) from error
        if magic != b"GGUF" and file == model.files[0]:
            raise WebmoeError(
                "not-gguf",
                f"{file} is not a GGUF file. For a checkpoint, give its folder; in a Git clone, "
                "run `git lfs pull`.",
            )
    return model


def _converted(argument: str, path: Path) -> LocalModel:
    if path.is_dir():
        path = path.resolve()
        states = ((file.name, file.stat()) for file in sorted(path.iterdir()) if file.is_file())
        identity = repr((path, [(name, stat.st_size, stat.st_mtime_ns) for name, stat in states]))
    else:
        identity, path = argument, Path(parse_hub_id(argument) or argument)
    folder = cache_folder() / CACHE_FORMAT / hashlib.sha256(identity.encode()).hexdigest()[:12]
    file = folder / f"{path.name}-{WEIGHT_TYPE}.gguf"
    if not file.is_file():
        from webmoe.cli.convert import convert  # slow to import, and seldom needed

        print(f"Converting {argument}, once, to {file}", file=sys.stderr)
        convert(argument, file, WEIGHT_TYPE)
    return LocalModel(path.name, (file,))


def cache_folder() -> Path:
    if chosen := os.environ.get(CACHE_SETTING):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "webmoe"
