"""Opens a model from wherever it is. base.py says what the result can do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from webmoe.errors import WebmoeError
from webmoe.weights import catalog
from webmoe.weights.base import Store as Store
from webmoe.weights.cache import all_manifests
from webmoe.weights.hub import find_model
from webmoe.weights.local import open_local
from webmoe.weights.network import Network, Patience, Progress
from webmoe.weights.remote import RemoteStore
from webmoe.weights.runtime import load_runtime
from webmoe.weights.sources import HUB, MAX_FILES, Repository, parse_source, siblings

FETCH_MODES = ("on-demand", "in-order")


@dataclass(frozen=True)
class StoreSettings:
    hub: str = HUB
    memory_bytes: int = 900_000_000  # for weights, where the disk cannot hold them
    patience: Patience = field(default_factory=Patience)


async def open_store(
    source: Any,
    fetch: str | None = None,
    on_progress: Progress | None = None,
    settings: StoreSettings | None = None,
) -> Store:
    """Reads only the header. `source` is a URL, Hub name or File, or a list of URLs or Files."""
    if fetch is not None and fetch not in FETCH_MODES:
        raise WebmoeError(
            "bad-option", f'fetch is {fetch!r:.80}; it must be "on-demand" or "in-order".'
        )
    settings = settings or StoreSettings()
    several = hasattr(source, "__iter__") and not isinstance(source, str)
    sources = list(source) if several else [source]
    are_files = all(hasattr(item, "arrayBuffer") and hasattr(item, "size") for item in sources)
    are_texts = all(isinstance(item, str) for item in sources)
    if not 1 <= len(sources) <= MAX_FILES or not (are_files or are_texts):
        raise WebmoeError(
            "bad-source",
            f"Give a URL, a Hub name or a File, or a list of 1 to {MAX_FILES} URLs or Files.",
        )
    runtime = await load_runtime()
    if are_files:
        return await open_local(runtime, sources)
    network = Network(runtime, settings.patience, on_progress or (lambda event: None))
    model = await _find_remote(runtime, network, sources, settings.hub)
    return RemoteStore(runtime, network, model, fetch, settings.memory_bytes)


async def _find_remote(
    runtime: Any, network: Network, sources: Sequence[str], hub: str
) -> catalog.RemoteModel:
    from js import location

    cached = await all_manifests(runtime)
    base_url = location.origin if location.protocol == "blob:" else location.href
    urls = []
    for source in sources:
        place = parse_source(source, base_url, hub)
        if isinstance(place, Repository):
            place = await find_model(network, hub, place, [known["url"] for _, known in cached])
        urls.append(place)
    urls = siblings(urls[0]) if len(urls) == 1 else sorted(urls)

    for entry, manifest in cached:
        if {facts["url"] for part in manifest["parts"] for facts in part} == set(urls):
            return await catalog.from_cache_or_host(network, urls, entry, manifest)
    return await catalog.from_host(network, urls)
