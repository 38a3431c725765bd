"""One version of one file behind a URL, read by ranges."""

import asyncio
import os
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from webmoe.errors import WebmoeError
from webmoe.weights.network import Busy, Network, Setback, host_of, refusal, setback_from
from webmoe.weights.runtime import JsException
from webmoe.weights.sources import file_name, is_immutable

SAMPLE_BYTES = 4096


@dataclass(frozen=True)
class FileFacts:
    """What the host's first answer said."""

    url: str
    size_bytes: int | None
    stamp: str  # the ETag, else Last-Modified, else nothing
    ranged: bool
    own_origin: bool  # redirects included
    sample: str = ""  # stands in for a missing stamp


class Receiver(NamedTuple):
    """What becomes of a fetch's blocks, which are counted from 0."""

    keep: Callable[[int, Any], None]
    stub: Callable[[int], Any]  # a block's first bytes, if they are there already
    stub_keeper: Callable[[int], Any]  # a JavaScript function to give them to, or None


class RemoteFile:
    def __init__(self, network: Network, url: str, facts: FileFacts | None = None) -> None:
        self.url = url
        self.name = file_name(url)
        self.beginning = b""
        self.own_origin_only = False  # has the browser refuse a redirect to another origin
        self._network = network
        self._facts = facts
        self._in_use = facts is not None  # whether weights of this version are held
        self._resolved: str | None = None  # where the redirects led
        self._resolving = asyncio.Lock()
        self._stream: Any = None  # the one open transfer from a host that ignores Range

    @property
    def facts(self) -> FileFacts:
        assert self._facts, "introduce the file first"
        return self._facts

    async def read(self, start: int, size: int) -> bytes:
        """For headers. Returns fewer bytes only at the end of the file."""
        return await self._network.persist(self.url, lambda: self._read_once(start, size))

    async def fetch(self, bounds: Sequence[int], receiver: Receiver) -> None:
        """A block is the bytes between two bounds. Retries keep those that have come."""
        done = failures = 0
        while done < len(bounds) - 1:
            transfer = None
            try:
                stream = self._stream
                stub = receiver.stub(done) if self.facts.ranged else None
                transfer = await self._open(bounds[done], bounds[-1], stub)
                if self.facts.ranged or (self._in_use and transfer is not stream):
                    await self._check_sample()
                while done < len(bounds) - 1:
                    keeper = receiver.stub_keeper(done) if self.facts.ranged else None
                    content = await self._take(transfer, bounds[done], bounds[done + 1], keeper)
                    receiver.keep(done, content)
                    done, failures, self._in_use = done + 1, 0, True
                await self._release(transfer)
                transfer = None
            except Setback as setback:
                if transfer:
                    transfer.close()
                await self._network.recover(self.url, setback, failures)
                failures += 1
            finally:
                if transfer:
                    transfer.close()

    async def introduce(self, size: int) -> None:
        """Reads the `beginning`, and learns the `facts` from that and at most two more requests."""
        self.beginning = await self.read(0, size)
        if self.facts.size_bytes is None and self.facts.ranged:
            # Content-Range is hidden from other origins unless the host exposes it.
            transfer, response = await self._network.persist(self.url, lambda: self._request("0-"))
            transfer.close()
            length = response.headers.get("Content-Length")
            self._facts = replace(self.facts, size_bytes=int(length) if length else None)
        if not self.facts.stamp:
            self._facts = replace(self.facts, sample=await self._sample())

    async def revalidate(self) -> None:
        """Raises `file-changed` if the host now has another version. Tries once."""
        transfer, response = await self._request("0-0")
        transfer.close()
        self._facts = replace(
            self.facts, own_origin=response.type == "basic", ranged=response.status != 200
        )
        await self._check_sample()

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None

    async def _read_once(self, start: int, size: int) -> bytes:
        if self._facts and (known := self._facts.size_bytes) is not None:
            size = min(size, known - start)
        if size <= 0:
            return b""
        transfer = await self._open(start, start + size)
        try:
            content: bytes = (await transfer.peek(start, size)).to_bytes()
        except BaseException as error:
            transfer.close()
            raise setback_from(error) if isinstance(error, JsException) else error from None
        await self._release(transfer)
        return content

    async def _take(self, transfer: Any, start: int, end: int, stub_keeper: Any) -> Any:
        try:
            content = await transfer.take(start, end - start, stub_keeper)
        except JsException as error:
            raise setback_from(error) from error
        if content.length == end - start:
            return content
        if self.facts.size_bytes is None:
            raise WebmoeError(
                "truncated-file",
                f"{self.name} is cut short: it ends before its last tensor. Upload it again.",
            )
        raise Setback("ended its answer early")

    async def _open(self, start: int, end: int, stub: Any = None) -> Any:
        if self._stream and self._stream.position <= start:
            transfer, self._stream = self._stream, None
            return transfer
        self.close()
        start += stub.length if stub else 0
        transfer, response = await self._request(f"{start}-{end - 1}")
        if response.status == 206:
            transfer.position = start
            if stub:
                transfer.prepend(stub)
        return transfer

    async def _release(self, transfer: Any) -> None:
        if self.facts.ranged:
            await transfer.finish()
        else:
            self._stream = transfer

    async def _request(self, byte_range: str) -> tuple[Any, Any]:
        """Goes straight to where the redirects led, and follows them again when that fails."""
        while True:
            if resolved := self._resolved:
                try:
                    return await self._request_from(resolved, byte_range)
                except (Setback, WebmoeError) as failure:
                    # Without CORS headers, the 403 of an expired address looks like no answer.
                    if resolved == self.url or isinstance(failure, Busy):
                        raise
                    if self._resolved == resolved:
                        self._resolved = None
            async with self._resolving:
                if not self._resolved:
                    transfer, response = await self._request_from(self.url, byte_range)
                    self._resolved = response.url if response.redirected else self.url
                    return transfer, response

    async def _request_from(self, url: str, byte_range: str) -> tuple[Any, Any]:
        mode = "same-origin" if self.own_origin_only else "cors"
        transfer, response = await self._network.request(url, byte_range, mode)
        try:
            self._check(response, byte_range)
        except BaseException:
            transfer.close()
            raise
        return transfer, response

    def _check(self, response: Any, byte_range: str) -> None:
        if response.status not in (200, 206, 416):
            raise refusal(self.url, self.name, response.status)
        content_range = response.headers.get("Content-Range") or ""
        sent = re.match(r"bytes (\d+)-", content_range)
        if response.status == 206 and sent and not byte_range.startswith(f"{sent[1]}-"):
            raise Setback("sent other bytes than were asked for")
        seen = _facts_from(self.url, response, content_range)
        known = self._facts = self._facts or seen
        sizes = {known.size_bytes, seen.size_bytes} - {None}
        if len(sizes) > 1 or (seen.stamp != known.stamp and response.status != 416):
            raise self._changed()

    async def _check_sample(self) -> None:
        if self.facts.sample and self.facts.sample != await self._sample():
            raise self._changed()

    async def _sample(self) -> str:
        """The last weights, which differ between two trainings whose headers are the same."""
        size_bytes = self.facts.size_bytes
        if size_bytes is None or not self.facts.ranged:
            return os.urandom(8).hex()  # nothing shows that two answers are of one version
        return str(zlib.crc32(await self.read(max(0, size_bytes - SAMPLE_BYTES), SAMPLE_BYTES)))

    def _changed(self) -> WebmoeError:
        return WebmoeError(
            "file-changed",
            f"{self.name} was replaced on {host_of(self.url)} while it was in use, or the host "
            "cannot show that it was not. Load the model again.",
        )


def _facts_from(url: str, response: Any, content_range: str) -> FileFacts:
    header, own_origin = response.headers.get, response.type == "basic"
    size = content_range.rpartition("/")[2]
    if response.status == 200:  # not compressed: with Range, browsers accept no encoding
        size = header("Content-Length") or ""
    stamp = (header("ETag") or header("Last-Modified") or "").removeprefix("W/")
    return FileFacts(
        url,
        size_bytes=int(size) if size.isdecimal() else None,
        stamp="immutable" if is_immutable(url) else stamp,
        ranged=response.status != 200,
        own_origin=own_origin,
    )
