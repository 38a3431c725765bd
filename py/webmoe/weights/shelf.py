"""Where fetched blocks are kept: on disk, or in the tab's memory if the disk will not have them."""

import asyncio
import json
import time
from collections import deque
from collections.abc import Callable, Iterable
from itertools import compress
from typing import Any

from webmoe.bridge import to_js
from webmoe.errors import WebmoeError
from webmoe.weights.blocks import Blocks
from webmoe.weights.cache import CacheEntry, all_manifests
from webmoe.weights.catalog import RemoteModel
from webmoe.weights.runtime import JsException
from webmoe.weights.schedule import Schedule

SCRUB_BLOCKS_AT_ONCE = 32


class Shelf:
    """The JavaScript object that holds the bytes, and the schedule that knows which it holds."""

    storage: str

    def __init__(self, holder: Any, schedule: Schedule) -> None:
        self.holder = holder
        self.schedule = schedule

    def keep(self, block: int, content: Any) -> None:
        self.holder.write(block, content)

    def adopt(self, run: range) -> list[int]:
        """The blocks of `run` that another tab has stored in the meantime."""
        return []

    def stubbed(self, run: range) -> list[int]:
        """The blocks of `run` that have a stub: first bytes, from a request that was cut off."""
        return []

    def stub(self, block: int) -> Any:
        return None

    def stub_keeper(self, block: int) -> Any:
        return None

    def drop(self, block: int) -> None:
        self.schedule.drop(block)
        self.holder.drop(block)


class DiskShelf(Shelf):
    storage = "disk"

    def __init__(self, holder: Any, blocks: Blocks) -> None:
        super().__init__(holder, Schedule(blocks, holder.listed(0, len(blocks)).to_bytes()))

    def keep(self, block: int, content: Any) -> None:
        try:
            super().keep(block, content)
        except JsException as error:
            raise disk_failed(error.name) from error

    def adopt(self, run: range) -> list[int]:
        return list(compress(run, self.holder.listed(run.start, run.stop).to_bytes()))

    def stubbed(self, run: range) -> list[int]:
        return list(self.holder.stubbed(run.start, run.stop))

    def stub(self, block: int) -> Any:
        return self.holder.stub(block)

    def stub_keeper(self, block: int) -> Any:
        return self.holder.stubKeeper(block)

    async def scrub(self) -> None:
        """Drops every damaged block."""
        for block in range(len(self.schedule.blocks)):
            if self.schedule.holds(range(block, block + 1)) and not self.holder.verify(block):
                self.drop(block)
            if block % SCRUB_BLOCKS_AT_ONCE == 0:
                await asyncio.sleep(0)


class MemoryShelf(Shelf):
    """Once full, it drops the oldest blocks: the GPU holds the ones that are used most."""

    storage = "memory"

    def __init__(self, runtime: Any, blocks: Blocks, limit_bytes: int, pinned: range) -> None:
        holder = runtime.MemoryBlocks.new(_layout(blocks))
        super().__init__(holder, Schedule(blocks, bytes(len(blocks))))
        self._pinned = pinned
        self._free_bytes = limit_bytes - blocks.size_bytes(pinned)
        self._arrivals: deque[tuple[int, int]] = deque()

    def keep(self, block: int, content: Any) -> None:
        super().keep(block, content)
        if block not in self._pinned:
            self._arrivals.append((block, content.length))
            self._free_bytes -= content.length
        while self._free_bytes < 0:
            oldest, size_bytes = self._arrivals.popleft()
            self.drop(oldest)
            self._free_bytes += size_bytes


async def reserve_disk(
    runtime: Any,
    entry: CacheEntry,
    model: RemoteModel,
    blocks: Blocks,
    summary: dict[str, Any],
    say_waiting: Callable[[str], None],
) -> DiskShelf:
    """Raises JsException if there is no private file system, or no room in it."""
    for other, manifest in await all_manifests(runtime):
        if manifest["url"] == model.url and other.id != entry.id:
            await other.discard()  # an older version; if it is in use, a later load removes it
    holder = None
    try:
        holder = await entry.open_blocks(_layout(blocks), say_waiting)
        # Another tab may have deleted the entry since its header was read.
        if not model.cached_as or not await entry.manifest():
            for name, content in _description(model, blocks, summary):
                await entry.write(name, content)
        return DiskShelf(holder, blocks)
    except BaseException:
        if holder:
            await holder.close()
        if not await entry.manifest():
            await entry.discard()
        raise


def _layout(blocks: Blocks) -> Any:
    return to_js({"bounds": blocks.bounds, "partStarts": blocks.part_starts})


def _description(
    model: RemoteModel, blocks: Blocks, summary: dict[str, Any]
) -> Iterable[tuple[str, bytes]]:
    for index, part in enumerate(model.parts):
        yield f"header-{index}", part.header
    facts = {
        "url": model.url,
        "parts": model.facts(),
        "blocks": len(blocks),
        "savedAt": time.time(),
    }
    yield "manifest", json.dumps(summary | facts).encode()


def disk_failed(cause: str) -> WebmoeError:
    return WebmoeError(
        "disk-failed",
        f"The browser's storage stopped working ({cause}): the disk is full, or the site's data "
        "was cleared. Free some space, then load the model again.",
    )
