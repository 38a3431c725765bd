"""What the engine may ask of a model's bytes, wherever they are."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from webmoe.errors import WebmoeError
from webmoe.weights.cache import CacheEntry
from webmoe.weights.gguf import Header, Span
from webmoe.weights.runtime import JsException, new_buffer


class Store(ABC):
    parts: list[list[str]]  # for each GGUF file, the URLs or names of its pieces; all in order

    def __init__(self, name: str, header: Header, size_bytes: int, entry: CacheEntry) -> None:
        self.id = entry.id  # as `list_cached` gives it
        self.name = name
        self.header = header
        self.size_bytes = size_bytes
        self.on_demand = False  # whether requests may depend on the text
        # The JavaScript object through which uploads read local bytes. `read_into` gets the rest.
        self.source: Any = None
        self._entry = entry
        self._is_new = False  # whether `prepare` would begin a download

    @abstractmethod
    async def prepare(self, order: Sequence[Sequence[Span]]) -> None:
        """Makes room for the model, and starts on the first group: the dense weights."""

    @abstractmethod
    def is_local(self, span: Span) -> bool:
        """Whether reading `span` needs no wait for the network."""

    @abstractmethod
    async def ensure(self, spans: Sequence[Span]) -> None:
        """Returns when the spans are local."""

    @abstractmethod
    async def read_into(self, spans: Sequence[Span], target: Any) -> None:
        """Copies the spans end to end into the ArrayBuffer `target`, past the wasm heap."""

    @abstractmethod
    def start_download(self) -> None:
        """Starts or resumes the download of the groups after the first."""

    @abstractmethod
    def pause_download(self) -> None: ...

    @abstractmethod
    def stats(self) -> dict[str, Any]: ...

    @abstractmethod
    async def close(self) -> None:
        """Cancels all requests. What has arrived stays in the disk cache."""

    async def cached_bytes(self) -> int:
        """How much of the model needs no download. Known before `prepare`."""
        described = await self._entry.describe()
        return (described and described["cachedBytes"]) or 0

    def check_cached(self) -> None:
        if self._is_new:
            raise WebmoeError(
                "not-cached",
                f"{self.name} is not in the browser's storage, or its host has a new version. "
                "To download it, load it without requireCached.",
            )

    async def read(self, span: Span) -> bytes:
        buffer = new_buffer(span.size_bytes)
        await self.read_into([span], buffer)
        content: bytes = buffer.to_bytes()
        return content

    async def load_note(self, name: str) -> bytes | None:
        return await self._entry.read(f"note-{name}")

    async def save_note(self, name: str, content: bytes) -> None:
        """A note is a hint for the next visit, so a disk that will not take it is no error."""
        with suppress(JsException):
            await self._entry.write(f"note-{name}", content)


def download_status(
    state: str, loaded_bytes: int, total_bytes: int, error: BaseException | None = None
) -> dict[str, Any]:
    """The `download` of a store's `stats`."""
    return {
        "state": state,
        "loaded": loaded_bytes,
        "total": total_bytes,
        "error": str(error) if error else None,
        "errorCode": error.code if isinstance(error, WebmoeError) else None,
    }
