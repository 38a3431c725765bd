"""Learns what lies behind a model's URLs: from the disk cache if that is current, else the host."""

import asyncio
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from webmoe.errors import WebmoeError
from webmoe.weights.cache import CacheEntry
from webmoe.weights.gguf import Header, Part, join_parts, read_part
from webmoe.weights.network import Network, Setback, host_of
from webmoe.weights.remote_file import FileFacts, RemoteFile
from webmoe.weights.runtime import string_skipper
from webmoe.weights.sources import group_pieces, is_immutable

# A header's length is not written anywhere. Reads grow, so that a long one takes few round trips
# and a short one brings few weights with it.
FIRST_READ_BYTES = 2**14
LONGEST_READ_AHEAD_BYTES = 2**21
_NO_MODEL_THERE = ("not-gguf", "truncated-file", "http-error")


@dataclass(frozen=True)
class RemotePart:
    files: Sequence[RemoteFile]  # more than one if the part was cut into pieces
    parsed: Part
    header: bytes

    @property
    def file_sizes(self) -> list[int]:
        sizes = (file.facts.size_bytes for file in self.files)
        return [self.parsed.size_bytes if size is None else size for size in sizes]


@dataclass(frozen=True)
class RemoteModel:
    parts: Sequence[RemotePart]
    header: Header
    cached_as: CacheEntry | None = None

    @property
    def url(self) -> str:
        return self.files[0].url

    @property
    def files(self) -> list[RemoteFile]:
        return [file for part in self.parts for file in part.files]

    def facts(self) -> list[list[dict[str, Any]]]:
        return [[asdict(file.facts) for file in part.files] for part in self.parts]


async def from_cache_or_host(
    network: Network, urls: Sequence[str], entry: CacheEntry, manifest: dict[str, Any]
) -> RemoteModel:
    """The cached version, unless it is damaged or the host has another."""
    files = [
        [RemoteFile(network, facts["url"], FileFacts(**facts)) for facts in part]
        for part in manifest["parts"]
    ]
    changed = asyncio.ensure_future(
        _any_changed(network, entry, [file for part in files for file in part])
    )
    try:
        cached = await _from_cache(network, entry, files)
        if cached and not await changed:
            return cached
    finally:
        changed.cancel()
    try:
        return await from_host(network, urls)
    except WebmoeError as error:
        # Some hosts send a web page with status 200 where others send 404 or 503.
        if cached and error.code in _NO_MODEL_THERE and await entry.is_complete():
            return cached
        raise


async def from_host(network: Network, urls: Sequence[str]) -> RemoteModel:
    files = [RemoteFile(network, url) for url in urls]
    groups = [[files[index] for index in group] for group in group_pieces([f.name for f in files])]
    try:
        await _all(_introduce(file, files) for file in files)
        parts = await _all(_read_header(network, pieces, len(files) == 1) for pieces in groups)
        parts.sort(key=lambda part: part.parsed.index)
        return RemoteModel(parts, join_parts([part.parsed for part in parts]))
    except BaseException:
        for file in files:
            file.close()
        raise


async def _from_cache(
    network: Network, entry: CacheEntry, files: Sequence[Sequence[RemoteFile]]
) -> RemoteModel | None:
    parts = []
    for index, pieces in enumerate(files):
        if (header := await entry.read(f"header-{index}")) is None:
            return None
        parsed = await _parse_saved(network, header, pieces[0].name)
        parts.append(RemotePart(pieces, parsed, header))
    return RemoteModel(parts, join_parts([part.parsed for part in parts]), entry)


async def _introduce(file: RemoteFile, files: Sequence[RemoteFile]) -> None:
    try:
        await file.introduce(FIRST_READ_BYTES)
    except WebmoeError as error:
        if error.code != "not-found" or file is files[0]:
            raise
        raise WebmoeError(
            "missing-part",
            f"This model is {len(files)} files, and {file.name} is not beside the others. "
            "Put all of them in one folder.",
        ) from None
    if len(files) > 1:
        file.close()  # a browser keeps only six connections to a host


async def _read_header(network: Network, pieces: Sequence[RemoteFile], alone: bool) -> RemotePart:
    first, seen = pieces[0], bytearray()

    async def read(start: int, size: int) -> bytes:
        while (missing := start + size - len(seen)) > 0:
            ahead = min(max(start, FIRST_READ_BYTES), LONGEST_READ_AHEAD_BYTES)
            if not (content := await _read_one_piece(pieces, len(seen), max(missing, ahead))):
                break
            seen.extend(content)
            network.on_progress({"phase": "header", "loaded": network.traffic.bytes, "total": 0})
        return bytes(seen[start:])

    sizes = [file.facts.size_bytes for file in pieces]
    if None in sizes and len(pieces) > 1:
        raise WebmoeError(
            "http-error",
            f"The host does not tell the size of {first.name}, so its pieces cannot be joined. "
            "Download them all and open them from your disk.",
        )
    size_bytes = None if None in sizes else sum(filter(None, sizes))
    parsed = await read_part(read, first.name, size_bytes, string_skipper(network.runtime))
    if not alone:
        for piece in pieces:
            piece.close()
    return RemotePart(pieces, parsed, bytes(memoryview(seen)[: parsed.header_bytes]))


async def _read_one_piece(pieces: Sequence[RemoteFile], start: int, size: int) -> bytes:
    """Some of the bytes from `start` on, which counts through all the pieces."""
    for piece in pieces:
        if (piece_bytes := piece.facts.size_bytes) is None or start < piece_bytes:
            return await piece.read(start, size) if start else piece.beginning
        start -= piece_bytes
    return b""


async def _parse_saved(network: Network, header: bytes, name: str) -> Part:
    async def read(start: int, size: int) -> bytes:
        return header[start:]

    return await read_part(read, name, None, string_skipper(network.runtime))


async def _any_changed(network: Network, entry: CacheEntry, files: Sequence[RemoteFile]) -> bool:
    """A host that is slow, gone or unwilling has not said so: the cached version stands.

    The rest of a partial download must come from the host, so that waits to hear how it is served.
    """
    complete = await entry.is_complete()
    limit_seconds = network.patience.revalidate_seconds if complete else None

    async def changed(file: RemoteFile) -> bool:
        try:
            await asyncio.wait_for(file.revalidate(), limit_seconds)
        except WebmoeError as error:
            return error.code == "file-changed" and not is_immutable(file.url)
        except Setback, TimeoutError:
            pass
        return False

    asked = [file for file in files if not (complete and is_immutable(file.url))]
    answers = asyncio.ensure_future(_all(map(changed, asked)))
    try:
        await asyncio.wait([answers], timeout=network.patience.revalidate_seconds)
        if not complete and not answers.done():
            network.say_waiting(f"Waiting for {host_of(files[0].url)} to answer.")
        return any(await answers)
    finally:
        answers.cancel()


async def _all[T](jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Runs them together. Raises the first failure in their order, and leaves none running."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return [await task for task in tasks]
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
