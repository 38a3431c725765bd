"""Runs an aiohttp application beside a synchronous test."""

import asyncio
import threading
from contextlib import contextmanager

from webmoe.cli.server import listening


@contextmanager
def serving(app):
    """Gives the application's URL, which ends in a slash."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server = listening(app)
    try:
        yield asyncio.run_coroutine_threadsafe(server.__aenter__(), loop).result()
    finally:
        asyncio.run_coroutine_threadsafe(server.__aexit__(None, None, None), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
