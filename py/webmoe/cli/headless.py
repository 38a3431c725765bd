"""Runs a self-driving page in headless Chromium, with no automation library.

The page (see web/driven.js) opens a WebSocket, is sent its job, and reports events as JSON.
"""

import asyncio
import contextlib
import json
import os
import secrets
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

from aiohttp import web

from webmoe.cli.browser import QUIET_FLAGS, headless_flags, webgpu_flags
from webmoe.cli.server import file_app, listening
from webmoe.errors import WebmoeError

type Event = dict[str, Any]
TERMINAL_PAGE = "terminal/index.html"  # from web/terminal
START_SECONDS = 90
LOG_TAIL_CHARACTERS = 1500


@contextlib.asynccontextmanager
async def drive(
    browser: str, mounts: Mapping[str, Path], page: str, job: object
) -> AsyncIterator[AsyncIterator[Event]]:
    """Opens `page` in a new profile, and gives its events until it is done."""
    try:
        job_json = json.dumps(job, allow_nan=False)
    except ValueError as error:
        raise WebmoeError("bad-option", "An option is infinite or not a number.") from error
    inbox: asyncio.Queue[Event | None] = asyncio.Queue()  # None: the page or browser is gone

    async def talk(request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=0)
        await socket.prepare(request)
        await socket.send_str(job_json)
        inbox.put_nowait({"event": "started"})
        async for message in socket:
            inbox.put_nowait(json.loads(message.data))
        inbox.put_nowait(None)
        return socket

    channel = secrets.token_hex()  # other pages on this machine can reach the port too
    app = file_app(mounts)
    app.router.add_get(f"/{channel}", talk)
    with tempfile.TemporaryDirectory(prefix="webmoe-", ignore_cleanup_errors=True) as scratch:
        log = Path(scratch) / "browser.log"
        async with (
            listening(app) as url,
            _running(browser, f"{url}{page}#{channel}", log) as process,
        ):
            exited = asyncio.create_task(process.wait())
            exited.add_done_callback(lambda _: inbox.put_nowait(None))
            yield _events(inbox, log)


async def _events(inbox: asyncio.Queue[Event | None], log: Path) -> AsyncIterator[Event]:
    with contextlib.suppress(TimeoutError):
        started = await asyncio.wait_for(inbox.get(), START_SECONDS)
        while started and (event := await inbox.get()):
            if event["event"] == "done":
                return
            if event["event"] == "failed":
                raise WebmoeError(event["code"], event["message"])
            yield event
    tail = log.read_text(errors="replace")[-LOG_TAIL_CHARACTERS:]
    raise WebmoeError(
        "browser-failed",
        f"The browser did not start, or its page crashed. It may be short of memory. "
        f"Its last words:\n{tail}",
    )


@contextlib.asynccontextmanager
async def _running(browser: str, url: str, log: Path) -> AsyncIterator[asyncio.subprocess.Process]:
    flags = [*headless_flags(), *webgpu_flags(), *QUIET_FLAGS]
    # The debugging port is what keeps a headless browser open after the page has loaded.
    flags += [f"--user-data-dir={log.parent / 'profile'}", "--remote-debugging-port=0"]
    # Killed, it cannot clear its own temporary files away.
    settings = os.environ | ({"TMPDIR": str(log.parent)} if sys.platform == "linux" else {})
    with log.open("wb") as output:
        process = await asyncio.create_subprocess_exec(
            browser, *flags, url, stdout=output, stderr=output, env=settings, start_new_session=True
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)  # with its GPU process, which may hang
        await process.wait()
