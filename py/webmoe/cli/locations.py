"""Reads a path or a Hugging Face id from what people type or paste."""

import os
import re
from pathlib import Path

from webmoe.errors import WebmoeError
from webmoe.weights.sources import HUB_PREFIX

_HUB_ID = re.compile(rf"(?i:{HUB_PREFIX.pattern})?(\w[\w.-]*/[\w.-]+)(?:/|/tree/main/?)?")


def typed_path(location: str) -> Path:
    """With `~`, which a shell leaves alone in quotes and after `=`, or as a `file:` address."""
    if location.startswith(("file:///", "file://localhost/")):
        if "%00" in location:
            raise WebmoeError("bad-option", f"{location!r} has %00, which no path may hold.")
        return Path.from_uri(location)
    return Path(os.path.expanduser(location))  # noqa: PTH111 (Path's raises for `~typo`)


def is_address(location: str) -> bool:
    return location.startswith(("http:", "https:")) or bool(HUB_PREFIX.match(location))


def parse_hub_id(location: str) -> str | None:
    """The owner/name in an id, or in the address of a repository's page."""
    match = _HUB_ID.fullmatch(location.strip())
    return match[1] if match else None
