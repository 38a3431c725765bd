"""Finds a checkpoint's files, in a folder or on the Hugging Face Hub."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from webmoe.cli.convert.config import Config
from webmoe.cli.locations import parse_hub_id, typed_path
from webmoe.errors import WebmoeError

WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"
SMALL_FILES = ["config.json", "generation_config.json", "tokenizer*.json", "chat_template.*", INDEX]
_LONGEST_WAIT_SECONDS = 86_400


@dataclass(frozen=True)
class Source:
    name: str
    folder: Path
    hub_id: str | None = None

    @classmethod
    def find(cls, location: str) -> Source:
        path = typed_path(location)
        if location and path.is_dir():
            return cls(path.resolve().name, path)
        if path.is_file():
            raise WebmoeError(
                "no-checkpoint", f"{path} is a file. Give the folder that holds config.json."
            )
        if not (hub_id := parse_hub_id(location)):
            raise WebmoeError(
                "no-checkpoint", f"{location!r} is neither a folder nor a Hub id (owner/name)."
            )
        return cls(hub_id.split("/")[1], _download(hub_id, SMALL_FILES), hub_id)

    def file(self, name: str) -> Path:
        if not (path := self.folder / name).is_file():
            raise WebmoeError(
                "bad-checkpoint",
                f"{self.hub_id or self.folder} has no {name}. A checkpoint needs config.json, "
                "tokenizer.json and safetensors weights, as transformers' save_pretrained writes.",
            )
        return path

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def json(self, name: str, *, optional: bool = False) -> dict[str, Any]:
        if optional and not self.has(name):
            return {}
        try:
            return dict(json.loads(self.file(name).read_bytes(), parse_float=_number))
        except (OSError, TypeError, ValueError) as error:
            raise unreadable(self.folder / name, error) from error

    def config(self) -> Config:
        values = self.json("config.json")
        # A multimodal checkpoint wraps its language model.
        return Config(values | (values.get("text_config") or {}))

    def weight_files(self) -> list[Path]:
        sharded = self.has(INDEX) and not self.has(WEIGHTS)
        names = sorted(set(self.json(INDEX)["weight_map"].values())) if sharded else [WEIGHTS]
        if self.hub_id:
            # The folder is named for its commit, so the weights belong to the settings.
            _download(self.hub_id, names, revision=self.folder.name)
        return [self.file(name) for name in names]


def _number(text: str) -> float:
    """Some files give a count as 4096.0, and GGUF's readers refuse a count that is a float."""
    return int(value) if (value := float(text)).is_integer() else value


def unreadable(path: Path, reason: object) -> WebmoeError:
    return WebmoeError(
        "bad-checkpoint",
        f"Cannot read {path}: {reason}. Download it again; in a Git clone, run `git lfs pull`.",
    )


def cap_hub_timeout() -> None:
    """A huge HF_HUB_ETAG_TIMEOUT means "wait", but past 24 days the client's `select` overflows."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_SECONDS)


def _download(hub_id: str, patterns: list[str], revision: str | None = None) -> Path:
    from huggingface_hub import snapshot_download  # slow to import, and folders do not need it

    cap_hub_timeout()
    try:
        return Path(snapshot_download(hub_id, allow_patterns=patterns, revision=revision))
    except Exception as error:  # the client's, its HTTP library's or the disk's: no common base
        raise WebmoeError(
            "no-checkpoint",
            f"{hub_id} is not a folder, and the Hub did not give it. Check the name and the "
            f"network; a gated model needs `hf auth login`.\n{error}",
        ) from error
