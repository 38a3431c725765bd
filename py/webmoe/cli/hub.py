"""Reads a Hugging Face id from what people type or paste."""

import re

_HUB_ID = re.compile(
    r"(?:(?:https?://)?(?:huggingface\.co|hf\.co)/)?(\w[\w.-]*/[\w.-]+)(?:/|/tree/main/?)?"
)


def parse_hub_id(location: str) -> str | None:
    """The owner/name in an id, or in the address of a repository's page."""
    match = _HUB_ID.fullmatch(location.strip())
    return match[1] if match else None
