"""Finds the model in a Hub repository, or says which ones there are to choose from."""

import asyncio
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from webmoe.errors import WebmoeError
from webmoe.weights.network import Network, refusal, setback_from
from webmoe.weights.runtime import JsException
from webmoe.weights.sources import Repository, is_model_file, model_name

MAX_LISTING_BYTES = 8 * 2**20
LISTED_CHOICES = 30


class ChooseFile(WebmoeError):
    def __init__(self, repository: str, choices: list[dict[str, Any]]) -> None:
        names = ", ".join(
            f"{choice['name']} ({choice['sizeBytes'] / 1e9:.1f} GB)"
            for choice in choices[:LISTED_CHOICES]
        )
        super().__init__(
            "choose-file",
            f"{repository} holds {names}. Give the address of one, or add the end of its name "
            f"after a colon, as in {repository}:{re.split(r'[-./]', choices[0]['name'])[-1]}.",
        )
        self.choices = choices


async def find_model(network: Network, hub: str, repository: Repository, cached: list[str]) -> str:
    """The URL of a file of the model. The `cached` URLs answer when the Hub does not."""
    root = repository.url(hub)
    sizes = {unquote(url.removeprefix(root)): 0 for url in cached if url.startswith(root)}
    matching = _matching(_models(hub, repository, sizes), repository.variant)
    limit_seconds = network.patience.revalidate_seconds if len(matching) == 1 else None
    try:
        async with asyncio.timeout(limit_seconds):
            sizes = await _list_files(network, hub, repository)
    except WebmoeError, TimeoutError:
        if not matching:
            raise
    return choose_model(hub, repository, sizes)


def choose_model(hub: str, repository: Repository, sizes: Mapping[str, int]) -> str:
    models = _models(hub, repository, sizes)
    if not models:
        raise WebmoeError(
            "no-gguf",
            f"{repository.name} holds no GGUF file. Look for a repository whose name ends in "
            f"-GGUF, or run `webmoe convert {repository.name} model.gguf`.",
        )
    matching = _matching(models, repository.variant)
    if len(matching) != 1:
        raise ChooseFile(repository.name, matching or models)
    return str(matching[0]["url"])


def _models(hub: str, repository: Repository, sizes: Mapping[str, int]) -> list[dict[str, Any]]:
    folder = f"{repository.folder}/" if repository.folder else ""
    models: dict[str, dict[str, Any]] = {}
    for path in sorted(sizes):
        # Vision projectors and importance matrices are GGUF too, but not language models.
        companion = re.search(r"(?i)mmproj|(^|/)imatrix|[.-]imatrix\.gguf$", path)
        if is_model_file(path) and path.startswith(folder) and not companion:
            name, url = model_name(path), repository.url(hub, path)
            model = models.setdefault(name, {"name": name, "url": url, "sizeBytes": 0})
            model["sizeBytes"] += sizes[path]
    return list(models.values())


def _matching(models: list[dict[str, Any]], variant: str) -> list[dict[str, Any]]:
    ending = re.compile(rf"(?i)(^|[-._/]){re.escape(model_name(variant))}$" if variant else "")
    return [model for model in models if ending.search(model["name"])]


async def _list_files(network: Network, hub: str, repository: Repository) -> dict[str, int]:
    revision = quote(repository.revision, safe="")
    url = f"{hub}/api/models/{repository.name}/revision/{revision}?blobs=true"
    listing = await network.persist(url, lambda: _download(network, url, repository.name))
    try:
        return {file["rfilename"]: file.get("size", 0) for file in json.loads(listing)["siblings"]}
    except ValueError, KeyError, TypeError:
        raise WebmoeError(
            "http-error", f"The Hub did not list the files of {repository.name}. Try again."
        ) from None


async def _download(network: Network, url: str, name: str) -> bytes:
    transfer, response = await network.request(url, None)
    try:
        if not response.ok:
            raise refusal(url, name, response.status)
        return bytes((await transfer.peek(0, MAX_LISTING_BYTES)).to_bytes())
    except JsException as error:
        raise setback_from(error) from error
    finally:
        transfer.close()
