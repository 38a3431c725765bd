"""A model in files that the user picked. They are read in place, and never copied."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from webmoe.bridge import to_js
from webmoe.errors import WebmoeError
from webmoe.weights.base import Store, download_status
from webmoe.weights.cache import CacheEntry
from webmoe.weights.gguf import Part, Span, join_parts, read_part
from webmoe.weights.runtime import JsException, copies_of, new_readers, string_skipper
from webmoe.weights.sources import group_pieces, model_name

HEADER_READ_BYTES = 2**21


class LocalStore(Store):
    def __init__(
        self, runtime: Any, parts: Sequence[Part], blobs: Sequence[Any], names: Sequence[list[str]]
    ) -> None:
        name, size_bytes = model_name(parts[0].name), sum(blob.size for blob in blobs)
        entry = CacheEntry.named_after(runtime, [name, size_bytes])  # holds only notes
        super().__init__(name, join_parts(parts), size_bytes, entry)
        self.parts = list(names)
        self.source = runtime.Blobs.new(to_js(blobs), new_readers(runtime, blobs=blobs))

    async def prepare(self, order: Sequence[Sequence[Span]]) -> None:
        pass

    def is_local(self, span: Span) -> bool:
        return True

    async def ensure(self, spans: Sequence[Span]) -> None:
        pass

    async def read_into(self, spans: Sequence[Span], target: Any) -> None:
        try:
            await self.source.readSlowly(copies_of(spans), target)
        except JsException as error:
            if error.name in ("RangeError", "TypeError"):  # the target's fault, not the file's
                raise
            raise _unreadable(self.name) from error

    async def cached_bytes(self) -> int:
        return self.size_bytes

    def start_download(self) -> None:
        pass

    def pause_download(self) -> None:
        pass

    def stats(self) -> dict[str, Any]:
        return {
            "bytesFetched": 0,
            "bytesFromDisk": self.source.bytesRead,
            "requests": 0,
            "storage": "file",
            "notice": None,
            "onDemand": False,
            "download": download_status("complete", self.size_bytes, self.size_bytes),
        }

    async def close(self) -> None:
        await self.source.close()


async def open_local(runtime: Any, files: Sequence[Any]) -> LocalStore:
    from js import Blob

    names = [getattr(file, "name", "model.gguf") for file in files]
    groups = group_pieces(names)
    blobs = [
        Blob.new(to_js([files[index] for index in group])) if group[1:] else files[group[0]]
        for group in groups
    ]
    parts = await asyncio.gather(
        *(
            read_part(partial(_read, blob, name), name, blob.size, string_skipper(runtime))
            for blob, name in zip(blobs, (names[group[0]] for group in groups), strict=True)
        )
    )
    pieces = [[names[index] for index in group] for group in groups]
    in_order = sorted(zip(parts, blobs, pieces, strict=True), key=lambda each: each[0].index)
    return LocalStore(runtime, *zip(*in_order, strict=True))


async def _read(blob: Any, name: str, start: int, size: int) -> bytes:
    try:
        buffer = await blob.slice(start, start + max(size, HEADER_READ_BYTES)).arrayBuffer()
    except JsException as error:
        raise _unreadable(name) from error
    content: bytes = buffer.to_bytes()
    return content


def _unreadable(name: str) -> WebmoeError:
    return WebmoeError(
        "file-unreadable",
        f"{name} cannot be read: it was changed or moved after it was chosen, or it is a folder. "
        "Choose the file again.",
    )
