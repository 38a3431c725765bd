"""Gives the machine to one caller at a time, in order, and takes it from an unread stream.

Leaving an `async for` does not close a Python generator, so such a stream would hold it for ever.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

PATIENCE_SECONDS = 1.0


class Turn:
    def __init__(self, turns: Turns) -> None:
        self.wait: object | None = None  # one for each wait on the reader
        self._turns = turns

    def pause(self) -> None:
        """The holder now waits for its reader."""
        self.wait = object()

    async def resume(self) -> bool:
        """False if the turn was taken meanwhile, and with it what the machine held."""
        self.wait = None
        if self._turns.holder is self:
            return True
        await self._turns.acquire(self)
        return False

    def end(self) -> None:
        self._turns.release(self)


class Turns:
    def __init__(self) -> None:
        self.holder: Turn | None = None
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def take(self) -> AsyncIterator[Turn]:
        turn = Turn(self)
        await self.acquire(turn)
        try:
            yield turn
        finally:
            turn.end()

    async def acquire(self, turn: Turn) -> None:
        watching = asyncio.ensure_future(self._watch()) if self._lock.locked() else None
        try:
            await self._lock.acquire()
        finally:
            if watching:
                watching.cancel()
        self.holder = turn

    def release(self, turn: Turn) -> None:
        if self.holder is turn:
            self.holder = None
            self._lock.release()

    async def _watch(self) -> None:
        while True:
            wait = self.holder and self.holder.wait
            await asyncio.sleep(PATIENCE_SECONDS)
            if wait and self.holder and self.holder.wait is wait:
                self.holder.end()
