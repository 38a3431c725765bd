"""A model behind URLs, kept in the disk cache as it arrives."""

from collections.abc import Sequence
from typing import Any

from webmoe.errors import WebmoeError, unloaded
from webmoe.weights.base import Store, download_status
from webmoe.weights.blocks import Blocks, union
from webmoe.weights.cache import CacheEntry
from webmoe.weights.catalog import RemoteModel
from webmoe.weights.download import Download
from webmoe.weights.gguf import Span
from webmoe.weights.network import Network
from webmoe.weights.privacy import Veil
from webmoe.weights.runtime import JsException, copies_of
from webmoe.weights.shelf import DiskShelf, MemoryShelf, Shelf, disk_failed, reserve_disk
from webmoe.weights.sources import file_name, model_name

EMBEDDING = "token_embd.weight"
READ_ATTEMPTS = 3


class RemoteStore(Store):
    _shelf: Shelf
    _download: Download
    _veil: Veil

    def __init__(
        self,
        runtime: Any,
        network: Network,
        model: RemoteModel,
        fetch: str | None,
        memory_bytes: int,
    ) -> None:
        sizes = [part.file_sizes for part in model.parts]
        versions = [(f.url, f.facts.size_bytes, f.facts.stamp, f.facts.sample) for f in model.files]
        entry = model.cached_as or CacheEntry.named_after(runtime, versions)
        super().__init__(
            model_name(file_name(model.url)), model.header, sum(map(sum, sizes)), entry
        )
        self.parts = [[file.url for file in part.files] for part in model.parts]
        self._is_new = not model.cached_as
        self._runtime = runtime
        self._network = network
        self._model = model
        self._memory_bytes = memory_bytes
        self._ranged = all(file.facts.ranged for file in model.files)
        trusted = fetch is None and all(file.facts.own_origin for file in model.files)
        self.on_demand = self._ranged and (trusted or fetch == "on-demand")
        for file in model.files:
            file.own_origin_only = trusted and self.on_demand
        self._blocks = Blocks(sizes, model.header.tensors.values())
        embedding = model.header.tensors.get(EMBEDDING)
        self._embedding = self._blocks.covering(embedding.span) if embedding else range(0)
        self._notice: str | None = None
        self._open = False

    async def prepare(self, order: Sequence[Sequence[Span]]) -> None:
        if self._open:
            return
        blocks = self._blocks
        groups = [[blocks.covering(span) for span in group] for group in order]
        self._veil = Veil([[self._embedding], *([] if self.on_demand else groups[1:])])
        planned = union(run for runs in groups for run in runs)
        self._shelf = await self._make_shelf(sum(map(blocks.size_bytes, planned)))
        self._open, self.source = True, self._shelf.holder
        if isinstance(self._shelf, DiskShelf) or self.size_bytes <= self._memory_bytes:
            self._shelf.schedule.plan(groups if self._ranged else [planned])
        self._download = Download(
            self._shelf, self._model.files, self._network.on_progress, on_demand=self.on_demand
        )
        self._download.set_state("idle")

    def is_local(self, span: Span) -> bool:
        if not self._open:
            return False
        return all(map(self._shelf.schedule.holds, self._widen([self._blocks.covering(span)])))

    async def ensure(self, spans: Sequence[Span]) -> None:
        self._check_open()
        runs = self._widen([self._blocks.covering(span) for span in spans])
        if not (missing := self._shelf.schedule.missing(runs)):
            return
        if not self.on_demand and self._download.state == "paused":
            self._network.say_waiting("The download is paused. Resume it to go on.")
        await self._download.wait_for(missing)
        self._check_open()

    async def read_into(self, spans: Sequence[Span], target: Any) -> None:
        if await self._try_read(spans, target, 0):
            return
        # One at a time, for memory may be too small for all of them at once.
        offset = 0
        for span in spans:
            for _ in range(READ_ATTEMPTS):
                if await self._try_read([span], target, offset):
                    break
            else:
                raise disk_failed("it does not return what was written")
            offset += span.size_bytes

    def start_download(self) -> None:
        if self._open:
            self._download.set_state("running")

    def pause_download(self) -> None:
        if self._open:
            self._download.set_state("paused")

    def stats(self) -> dict[str, Any]:
        idle = download_status("idle", 0, self.size_bytes)
        return {
            "bytesFetched": self._network.traffic.bytes,
            "bytesFromDisk": self.source.bytesRead if self.source else 0,
            "requests": self._network.traffic.requests,
            "storage": self._shelf.storage if self._open else None,
            "notice": self._notice,
            "onDemand": self.on_demand,
            "download": self._download.status() if self._open else idle,
        }

    async def close(self) -> None:
        was_open, self._open = self._open, False
        try:
            if was_open:
                await self._download.close()
        finally:
            for file in self._model.files:
                file.close()
            if was_open:
                await self.source.close()

    async def _make_shelf(self, planned_bytes: int) -> Shelf:
        summary = {"name": self.name, "sizeBytes": self.size_bytes, "plannedBytes": planned_bytes}
        network = self._network
        try:
            return await reserve_disk(
                self._runtime, self._entry, self._model, self._blocks, summary, network.say_waiting
            )
        except JsException as error:
            cause = (
                f"The browser's storage has no room for this model ({self.size_bytes / 1e9:.2f} GB)"
                if error.name == "QuotaExceededError"
                else "This window has no storage for models (a private window has none)"
            )
        fits = self.size_bytes <= self._memory_bytes
        pageable = self._blocks.size_bytes(self._embedding) <= self._memory_bytes * 0.9
        if not fits and not (self.on_demand and pageable):
            choice = ', or choose to fetch experts on demand (fetch: "on-demand")'
            raise WebmoeError(
                "storage-full",
                f"{cause}. Delete other models or free disk space, or download the file and open "
                f"it from your disk{choice if self._ranged and pageable else ''}.",
            )
        again = "at each visit" if fits else "whenever they have left the GPU"
        self._notice = f"{cause}, so its weights will be downloaded again {again}."
        network.say_waiting(self._notice)
        return MemoryShelf(self._runtime, self._blocks, self._memory_bytes, self._embedding)

    def _widen(self, runs: Sequence[range]) -> Sequence[range]:
        return runs if self._shelf.schedule.complete else self._veil.widen(runs)

    async def _try_read(self, spans: Sequence[Span], target: Any, offset: int) -> bool:
        await self.ensure(spans)
        try:
            if (bad_blocks := self.source.read(copies_of(spans), target, offset)) is None:
                return True
            if isinstance(self._shelf, DiskShelf) and not self.on_demand:
                await self._shelf.scrub()  # asking for this block alone would give it away
            else:
                for block in bad_blocks:
                    self._shelf.drop(block)
        except JsException as error:
            self._check_open()
            if error.name in ("RangeError", "TypeError"):  # the target's fault, not the disk's
                raise
            raise disk_failed(error.name) from error
        return False

    def _check_open(self) -> None:
        if not self._open:
            raise unloaded()
