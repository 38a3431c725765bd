"""A loopback file host that misbehaves on request, and logs what it was asked for.

It can stand in for the site's own host, for GitHub Pages, for the Hub and for the Hub's CDN.
"""

import asyncio
import gzip
import re
import time
import zlib
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

CHUNK_BYTES = 2**16


@dataclass
class Served:
    """One request, and how much of the answer was written."""

    method: str
    path: str
    range: str | None
    at: float
    status: int = 0
    start: int = 0
    sent_bytes: int = 0


@dataclass
class Fault:
    """What to do to one request, in place of a plain answer."""

    status: int | None = None
    headers: dict = field(default_factory=dict)
    drop_after: int | None = None  # bytes
    stall_after: int | None = None
    ignore_range: bool = False
    delay_seconds: float = 0


@dataclass
class Link:
    """A pipe that all answers share: each waits for the round trip, then for its turn."""

    bytes_per_second: float
    round_trip_seconds: float = 0
    free_at: float = 0

    async def carry(self, size):
        now = time.monotonic()
        # The slack makes up for the timer, which wakes late.
        self.free_at = max(self.free_at, now - 0.005) + size / self.bytes_per_second
        await asyncio.sleep(self.free_at - now)


class FaultyHost:
    """Serves `files`, by path under /m/. Its attributes may change while it runs."""

    def __init__(self):
        self.url = None
        self.reset()

    def reset(self):
        self.files = {}  # path -> bytes
        self.listings = {}  # Hub repository -> {path: size}
        self.redirect_to = None  # a host that holds the files, behind signed addresses
        self.signature = None  # the only one that this host accepts
        self.faults = deque()  # for the next requests, in turn; None is a plain answer
        self.always = None  # the fault for all other requests
        self.unreachable = False
        self.cors = True
        self.cors_on_errors = True
        self.exposes_headers = True
        self.stamps = True
        self.gzips = False  # whole files only, as GitHub Pages does
        self.chunked = False
        self.link = None
        self.log = []
        self._etags = {}

    def add_to(self, app):
        app.middlewares.append(self._intercept)
        return app

    def put(self, path, content):
        self.files[path] = content
        self._etags[path] = f'"{zlib.crc32(content):x}"'
        return f"{self.url}m/{path}"

    def sent_bytes(self):
        return sum(served.sent_bytes for served in self.log)

    def wait_until(self, condition, seconds=10):
        """Also waits until each request so far has been answered with a status."""
        deadline = time.monotonic() + seconds
        while not (condition() and all(served.status for served in self.log)):
            assert time.monotonic() < deadline, self.log
            time.sleep(0.01)

    @web.middleware
    async def _intercept(self, request, handler):
        if not request.path.startswith("/m/"):
            return await handler(request)
        if self.unreachable:
            request.transport.abort()
            return web.Response()
        path = request.path.removeprefix("/m/")
        served = Served(request.method, path, request.headers.get("Range"), time.monotonic())
        self.log.append(served)
        if self.link:
            await asyncio.sleep(self.link.round_trip_seconds)
        fault = (self.faults.popleft() if self.faults else self.always) or Fault()
        await _linger(request, fault.delay_seconds)
        response = self._refusal_or_pointer(request, path, fault)
        if response is None:
            return await self._send(request, path, fault, served)
        if self.cors_on_errors or response.status < 400:
            response.headers.update(self._cors_headers())
        served.status = response.status
        return response

    def _cors_headers(self):
        allowed = {"Access-Control-Allow-Origin": "*"} if self.cors else {}
        return allowed | ({"Access-Control-Expose-Headers": "*"} if self.exposes_headers else {})

    def _refusal_or_pointer(self, request, path, fault):
        if fault.status:
            return web.Response(status=fault.status, headers=fault.headers, text="No.")
        listing = re.fullmatch(r"api/models/(.+)/revision/main", path)
        if listing and listing[1] in self.listings:
            files = self.listings[listing[1]].items()
            return web.json_response({"siblings": [{"rfilename": p, "size": n} for p, n in files]})
        if cdn := self.redirect_to:
            location = f"{cdn.url}m/{path}?signature={cdn.signature}"
            return web.Response(status=302, headers={"Location": location})
        if self.signature and request.query.get("signature") != self.signature:
            return web.Response(status=403)
        return None if path in self.files else web.Response(status=404)

    async def _send(self, request, path, fault, served):
        content, headers, status = memoryview(self.files[path]), self._cors_headers(), 200
        if self.stamps:
            headers["ETag"] = self._etags[path]
            headers["Last-Modified"] = time.strftime(
                "%a, %d %b %Y %H:%M:%S GMT", time.gmtime(int(headers["ETag"][1:-1], 16) // 4)
            )
        if served.range and not fault.ignore_range:
            start, stop, _ = request.http_range.indices(len(content))
            status = 206 if start < stop else 416
            sent = f"{start}-{stop - 1}" if start < stop else "*"
            headers["Content-Range"] = f"bytes {sent}/{len(content)}"
            content, served.start = content[start:stop], start
        elif self.gzips and "gzip" in request.headers.get("Accept-Encoding", ""):
            content, headers["Content-Encoding"] = gzip.compress(content, 1), "gzip"
        served.status = status
        response = web.StreamResponse(status=status, headers=headers)
        response.content_length = None if self.chunked else len(content)
        cut = fault.stall_after if fault.drop_after is None else fault.drop_after
        body = b"" if request.method == "HEAD" else content[:cut]
        try:
            await response.prepare(request)
            for at in range(0, len(body), CHUNK_BYTES):
                chunk = body[at : at + CHUNK_BYTES]
                if self.link:
                    await self.link.carry(len(chunk))
                await response.write(chunk)
                served.sent_bytes += len(chunk)
            if cut is not None and cut < len(content):
                # The browser throws away what it has not yet read when a connection breaks.
                await _linger(request, 0.15 if fault.stall_after is None else 60)
                if request.transport:
                    request.transport.close()
        except ConnectionError:
            pass
        return response


async def _linger(request, seconds):
    """Waits, unless the client hangs up."""
    deadline = time.monotonic() + seconds
    while request.transport and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
