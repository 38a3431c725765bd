"""The disk cache: a folder in the origin's private file system for each version of each model.

docs/storage.md gives the format. A browser may have no such file system, and may evict or damage
any file in it, so what cannot be read counts as not cached.
"""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from webmoe.bridge import to_js
from webmoe.errors import WebmoeError
from webmoe.weights.runtime import JsException, load_runtime, new_readers

ROOT = "webmoe"
FORMAT = 1
LOCK_POLL_SECONDS = 0.25
_LOCKED = "NoModificationAllowedError"


class CacheEntry:
    def __init__(self, runtime: Any, entry_id: str) -> None:
        self.id = entry_id
        self._runtime = runtime
        self._folder = f"{ROOT}/{entry_id}"

    @classmethod
    def named_after(cls, runtime: Any, identity: object) -> CacheEntry:
        digest = runtime.digest(json.dumps([FORMAT, identity]))
        return cls(runtime, f"v{FORMAT}-{digest}")

    async def read(self, name: str) -> bytes | None:
        try:
            content: bytes = (await self._runtime.readSealed(f"{self._folder}/{name}")).to_bytes()
        except JsException:
            return None
        return content

    async def write(self, name: str, content: bytes) -> None:
        await self._runtime.writeSealed(f"{self._folder}/{name}", to_js(content))

    async def manifest(self) -> dict[str, Any] | None:
        content = await self.read("manifest") if self.id.startswith(f"v{FORMAT}-") else None
        return json.loads(content) if content else None

    async def open_blocks(self, layout: Any, say_waiting: Callable[[str], None]) -> Any:
        """Reserves room for the whole model. Waits for another tab where files cannot be shared."""
        while True:
            try:
                handle = await self._runtime.fileHandle(f"{self._folder}/blocks", True)
                file = await self._runtime.openHandle(handle)
                break
            except JsException as error:
                if error.name != _LOCKED:
                    raise
            say_waiting("Another tab is using this model. Close that tab, or unload it there.")
            await asyncio.sleep(LOCK_POLL_SECONDS)
        readers = new_readers(self._runtime, handle=handle)
        try:
            return self._runtime.DiskBlocks.new(layout, handle, file, readers)
        except JsException:
            file.close()
            raise

    async def describe(self) -> dict[str, Any] | None:
        manifest = await self.manifest()
        table_bytes = 8 * manifest["blocks"] if manifest else 0
        try:
            reserved, table = await self._runtime.readStart(f"{self._folder}/blocks", table_bytes)
            cached = self._runtime.DiskBlocks.storedBytes(table)
        except JsException as error:
            if error.name == "NotFoundError":
                return None
            reserved = cached = None
        # An entry that cannot be read is still listed, so that its room can be won back.
        known = manifest or {"name": "Unreadable download", "url": None, "sizeBytes": reserved}
        complete = bool(manifest and cached and cached >= manifest["plannedBytes"])
        return {
            "id": self.id,
            **{key: known[key] for key in ("name", "url", "sizeBytes")},
            # The blocks leave out the header and unused tensors, which need no download either.
            "cachedBytes": known["sizeBytes"] if complete else cached,
            "complete": complete,
        }

    async def is_complete(self) -> bool:
        described = await self.describe()
        return bool(described and described["complete"])

    async def delete(self) -> None:
        # The blocks go first: if they are in use, the entry stays whole.
        for path in (f"{self._folder}/blocks", self._folder):
            try:
                await self._runtime.remove(path)
            except JsException as error:
                if error.name == _LOCKED:
                    raise WebmoeError(
                        "cache-in-use",
                        "This model is loaded, here or in another tab. Unload it or close that "
                        "tab, then delete it.",
                    ) from None
                if error.name != "NotFoundError":
                    raise

    async def discard(self) -> None:
        """Deletes the entry unless it is in use."""
        with suppress(WebmoeError, JsException):
            await self.delete()


async def all_entries(runtime: Any) -> list[CacheEntry]:
    try:
        names = await runtime.listFolders(ROOT)
    except JsException:
        return []
    return [CacheEntry(runtime, name) for name in sorted(names)]


async def all_manifests(runtime: Any) -> list[tuple[CacheEntry, dict[str, Any]]]:
    """Those of the readable entries, newest first."""
    entries = await all_entries(runtime)
    manifests = await asyncio.gather(*(entry.manifest() for entry in entries))
    found = [(entry, known) for entry, known in zip(entries, manifests, strict=True) if known]
    return sorted(found, key=lambda pair: -pair[1]["savedAt"])


async def list_cached() -> list[dict[str, Any]]:
    """The models on disk. `cachedBytes` is None if a download in progress kept it from view."""
    described = [await entry.describe() for entry in await all_entries(await load_runtime())]
    return [model for model in described if model]


async def delete_cached(entry_id: str) -> None:
    """Deletes a model that `list_cached` lists. Deleting one that is gone does nothing."""
    if not isinstance(entry_id, str):
        message = f"deleteCached takes the id of a model from listCached, not {entry_id!r:.60}."
        raise WebmoeError("bad-option", message)
    for entry in await all_entries(await load_runtime()):
        if entry.id == entry_id:
            await entry.delete()
