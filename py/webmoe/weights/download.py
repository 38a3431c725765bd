"""Keeps requests in flight: first for the blocks that someone waits for, then for the plan."""

import asyncio
import time
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from webmoe.errors import unloaded
from webmoe.weights.base import download_status
from webmoe.weights.blocks import cut_before, runs_of
from webmoe.weights.network import Progress
from webmoe.weights.remote_file import Receiver, RemoteFile
from webmoe.weights.schedule import EXPERT, UNPLANNED
from webmoe.weights.shelf import Shelf

MAX_REQUESTS = 6  # a browser's limit for one HTTP/1.1 host
PLANNED_REQUESTS = 4
SHORTEST_RUN_BYTES = 2**21
LONGEST_RUN_BYTES = 2**24
RUN_SECONDS = 1.0  # on demand, about the longest that planned requests hold up a needed one
REPORT_SECONDS = 0.1


@dataclass(eq=False)
class _Wait:
    missing: set[int]
    to_request: deque[range]
    done: asyncio.Future[None]


class Download:
    def __init__(
        self,
        shelf: Shelf,
        files: Sequence[RemoteFile],
        on_progress: Progress,
        *,
        on_demand: bool,
    ) -> None:
        self.state = "idle"  # of the plan beyond the dense weights: idle, running, paused, failed
        self._schedule = shelf.schedule
        self._files = files
        self._shelf = shelf
        self._on_progress = on_progress
        self._on_demand = on_demand
        self._ranged = all(file.facts.ranged for file in files)
        # Where versions are told apart by a sample, each request has a second one inside it.
        sampled = any(file.facts.sample for file in files)
        self._most = MAX_REQUESTS // (2 if sampled else 1) if self._ranged else 1
        self._run_bytes = SHORTEST_RUN_BYTES if on_demand else LONGEST_RUN_BYTES
        self._requests: dict[asyncio.Task[None], bool] = {}  # and whether each is a planned one
        self._waits: list[_Wait] = []
        self._error: BaseException | None = None
        self._reported_at = 0.0

    def status(self) -> dict[str, Any]:
        schedule = self._schedule
        error = self._error if self.state == "failed" else None
        # Nothing is planned for a model that neither the disk nor the memory can hold.
        state = self.state if schedule.total_bytes or error else "idle"
        return download_status(
            "complete" if schedule.complete else state,
            schedule.loaded_bytes,
            schedule.total_bytes,
            error,
        )

    def set_state(self, state: str) -> None:
        self.state = state
        if state == "paused" and self._ranged:  # a stream would have to start again
            for request, planned in self._requests.items():
                if planned:
                    request.cancel()
        self._report()
        self._fill()

    async def wait_for(self, missing: Sequence[int]) -> None:
        """Returns when each block has arrived. Only on demand does that change the requests."""
        if not self._on_demand and self.state != "paused":
            beyond_dense = any(self._schedule.kind(block) == EXPERT for block in missing)
            if beyond_dense or self.state == "failed":
                self.state = "running"
        done = asyncio.get_running_loop().create_future()
        wait = _Wait(set(missing), deque(self._to_request(missing)), done)
        self._waits.append(wait)
        try:
            self._fill()
            await wait.done
        finally:
            self._waits.remove(wait)
            self._fill()

    async def close(self) -> None:
        self._fail(unloaded())
        await asyncio.gather(*self._requests, return_exceptions=True)

    def _to_request(self, blocks: Iterable[int]) -> list[range]:
        kind = self._schedule.kind
        return runs_of(block for block in blocks if self._on_demand or kind(block) == UNPLANNED)

    def _fill(self) -> None:
        waits = [wait for wait in self._waits if not wait.done.done()]
        for wait in waits:
            while len(self._requests) < self._most:
                if not (run := self._schedule.claim_needed(wait.to_request, SHORTEST_RUN_BYTES)):
                    break
                self._start(run, planned=False)
        if self.state in ("paused", "failed"):
            return
        while len(self._requests) < min(self._most, PLANNED_REQUESTS):
            run = self._schedule.claim_planned(self._run_bytes, dense_only=self.state == "idle")
            if not run:
                break
            self._start(run, planned=True)

    def _start(self, run: range, *, planned: bool) -> None:
        request = asyncio.ensure_future(self._fetch(run))
        self._requests[request] = planned
        request.add_done_callback(partial(self._ended, run))

    async def _fetch(self, run: range) -> None:
        blocks, started = self._schedule.blocks, time.monotonic()
        adopted = self._shelf.adopt(run)
        for block in adopted:
            self._arrived(block)
        index = blocks.file_of(run.start)
        # A request can leave out the stub of its first block only.
        for rest in cut_before(self._shelf.stubbed(run), runs_of(set(run).difference(adopted))):
            bounds = blocks.bounds[rest.start : rest.stop + 1]
            offsets = [address - blocks.file_starts[index] for address in bounds]
            await self._files[index].fetch(offsets, self._receiver(rest))
        if self._on_demand and not adopted:
            rate = blocks.size_bytes(run) / max(time.monotonic() - started, 1e-3)
            self._run_bytes = min(
                max(int(rate * RUN_SECONDS), SHORTEST_RUN_BYTES), LONGEST_RUN_BYTES
            )

    def _receiver(self, run: range) -> Receiver:
        shelf = self._shelf

        def keep(index: int, content: Any) -> None:
            shelf.keep(run[index], content)
            self._arrived(run[index])

        return Receiver(keep, lambda at: shelf.stub(run[at]), lambda at: shelf.stub_keeper(run[at]))

    def _arrived(self, block: int) -> None:
        self._schedule.add(block)
        for wait in self._waits:
            wait.missing.discard(block)
            if not wait.missing and not wait.done.done():
                wait.done.set_result(None)
        if self._schedule.complete or time.monotonic() > self._reported_at + REPORT_SECONDS:
            self._report()

    def _ended(self, run: range, request: asyncio.Task[None]) -> None:
        del self._requests[request]
        self._schedule.release(run)
        if request.cancelled():
            for wait in self._waits:  # they may have counted on it
                wait.to_request += self._to_request(wait.missing.intersection(run))
        elif error := request.exception():
            self._fail(error)
            self._report()
        self._fill()

    def _fail(self, error: BaseException) -> None:
        self.state, self._error = "failed", error
        for request in self._requests:
            request.cancel()
        for wait in self._waits:
            if not wait.done.done():
                wait.done.set_exception(error)

    def _report(self) -> None:
        self._reported_at = time.monotonic()
        status = self.status()
        if status["total"]:
            event = {"phase": "download"} | {k: status[k] for k in ("state", "loaded", "total")}
            self._on_progress(event | ({"message": status["error"]} if status["error"] else {}))
