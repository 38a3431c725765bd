"""`webmoe serve`: the chat page and one model, on loopback."""

import asyncio
import os
import shlex
import shutil
import sys
import threading
import webbrowser
from pathlib import Path

from aiohttp import web

from webmoe.cli.browser import start_command
from webmoe.cli.models import LocalModel
from webmoe.cli.server import file_app, listening
from webmoe.cli.site import DESCRIPTION


async def serve(site: Path, model: LocalModel, port: int, open_browser: bool) -> None:
    async def describe(_: web.Request) -> web.Response:
        return web.json_response({"model": model.description(), "served": True})

    file = shlex.quote(str(model.files[0]))
    app = file_app({"": site, **model.mounts})
    app.router.add_get(f"/{DESCRIPTION}", describe)
    async with listening(app, port) as url:
        print(
            f"{model.name} is at {url}  (Ctrl+C stops it)\n\n"
            f"If the page finds no WebGPU, quit the browser and start it with:\n"
            f"  {start_command(url)}\n"
            f'With no display, try:\n  {_program()} ask "Hi" --model {file}',
            flush=True,
        )
        if open_browser and _has_display():
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        await asyncio.Event().wait()


def _program() -> str:
    return "webmoe" if shutil.which("webmoe") else shlex.quote(sys.argv[0])


def _has_display() -> bool:
    """Without one, `webbrowser` would take over the terminal with a text browser."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
