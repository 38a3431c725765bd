"""A server that behaves like GitHub Pages, and the sites that it publishes."""

import asyncio
import functools
import gzip
import json
import mimetypes
import shutil
from contextlib import contextmanager
from pathlib import Path

from aiohttp import web

from bundler.site import build_page, build_service_worker

SCRIPTED_LIBRARY = Path(__file__).with_name("scripted-webmoe.js")
HEADERS = {"Cache-Control": "max-age=600", "Access-Control-Allow-Origin": "*"}


class PagesHost:
    """Publishes each folder under a sub-path: gzip, Range, ten minutes' caching, no COOP/COEP."""

    def __init__(self):
        self.url = None
        self.sites = {}
        self.requests = []
        self._held_back = None
        self._is_down = False
        self.app = web.Application()
        self.app.router.add_get("/{site}/{path:.*}", self._send)

    @contextmanager
    def holding_back(self, path_part):
        self._held_back = path_part
        try:
            yield
        finally:
            self._held_back = None

    @contextmanager
    def unreachable(self):
        self._is_down = True
        try:
            yield
        finally:
            self._is_down = False

    async def _send(self, request):
        while self._held_back and self._held_back in request.path:
            await asyncio.sleep(0.02)
        if self._is_down:
            request.transport.abort()
        folder = self.sites.get(request.match_info["site"])
        index = "index.html" if request.path.endswith("/") else ""
        path = folder and folder / request.match_info["path"] / index
        self.requests.append(request.path)
        if not path or not path.is_file():
            raise web.HTTPNotFound
        if "gzip" not in request.headers.get("Accept-Encoding", ""):
            return web.FileResponse(path, headers=HEADERS)
        return web.Response(
            body=_compressed(path.read_bytes()),
            content_type=mimetypes.guess_type(path)[0] or "application/octet-stream",
            headers={**HEADERS, "Content-Encoding": "gzip", "Vary": "Accept-Encoding"},
        )


@functools.cache
def _compressed(content):
    return gzip.compress(content, compresslevel=5)


def build_scripted_site(folder):
    """The chat page over scripted-webmoe.js, with no engine."""
    shutil.copy(SCRIPTED_LIBRARY, folder / "webmoe.js")
    build_page(folder)
    build_service_worker(folder)
    return folder


def bundle_model(site, url, size_bytes, *, served=False):
    """Announces a model, as `webmoe build` and `webmoe serve` do."""
    model = {"name": "Bundled", "url": url, "sizeBytes": size_bytes}
    (site / "site.json").write_text(json.dumps({"model": model, "served": served}))
