"""A loopback HTTP server for folders and single files, with Range."""

import errno
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from webmoe.errors import WebmoeError

HOST = "127.0.0.1"
LOOPBACK_NAMES = (HOST, "localhost")


def file_app(mounts: Mapping[str, Path]) -> web.Application:
    """Serves each file or folder at its URL path, which has no slash at either end.

    The longest path wins. `mounts` is read on each request, so it may grow.
    """

    async def send_file(request: web.Request) -> web.StreamResponse:
        wanted = Path(request.match_info["path"])
        if ".." in wanted.parts or wanted.anchor:
            raise web.HTTPNotFound
        for prefix in sorted(filter(wanted.is_relative_to, mounts), key=len, reverse=True):
            path = mounts[prefix] / wanted.relative_to(prefix)
            if path.is_dir():
                if not request.path.endswith("/"):  # the page's own links are relative
                    raise web.HTTPFound(f"./{request.url.raw_name}/")
                path /= "index.html"
            if path.is_file():
                return web.FileResponse(path, headers={"Cache-Control": "no-cache"})
        raise web.HTTPNotFound

    app = web.Application(middlewares=[_loopback_only])
    app.router.add_get("/{path:.*}", send_file)
    return app


@asynccontextmanager
async def listening(app: web.Application, port: int = 0) -> AsyncIterator[str]:
    """Runs `app` and gives its URL, which ends in a slash. Port 0 picks a free one."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, HOST, port).start()
        except OSError as error:
            cause = "is in use" if error.errno == errno.EADDRINUSE else f"failed ({error.strerror})"
            message = f"Port {port} {cause}. Choose another with --port."
            raise WebmoeError("port-unavailable", message) from error
        yield f"http://{HOST}:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()


@web.middleware
async def _loopback_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A site that points its own name at loopback must not get to read local models."""
    if request.url.host not in LOOPBACK_NAMES:
        raise web.HTTPForbidden(text=f"Open this site as {' or '.join(LOOPBACK_NAMES)}.")
    return await handler(request)
