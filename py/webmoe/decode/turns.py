"""Gives the machine to one caller at a time, in order, and takes it from an unread stream.

Leaving an `async for` does not close a Python generator, so such a stream would hold it for ever.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

PATIENCE_SECONDS = 1.0


class Turn:
    def __init__(self) -> None:
        self.held = False
        self.pause: object | None = None  # one for each wait on the reader


class Turns:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._latest = Turn()

    @asynccontextmanager
    async def take(self) -> AsyncIterator[Turn]:
        turn = Turn()
        await self._begin(turn)
        try:
            yield turn
        finally:
            self._end(turn)

    def pause(self, turn: Turn) -> None:
        """The holder now waits for its reader."""
        turn.pause = object()

    async def resume(self, turn: Turn) -> bool:
        """False if the turn was taken meanwhile, and with it what the machine held."""
        turn.pause = None
        if turn.held:
            return True
        await self._begin(turn)
        return False

    async def _begin(self, turn: Turn) -> None:
        watching = asyncio.ensure_future(self._watch()) if self._lock.locked() else None
        try:
            await self._lock.acquire()
        finally:
            if watching:
                watching.cancel()
        turn.held, self._latest = True, turn

    def _end(self, turn: Turn) -> None:
        if turn.held:
            turn.held = False
            self._lock.release()

    async def _watch(self) -> None:
        while True:
            pause = self._latest.pause
            await asyncio.sleep(PATIENCE_SECONDS)
            if pause and self._latest.pause is pause:
                self._end(self._latest)
