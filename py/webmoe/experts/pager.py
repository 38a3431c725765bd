"""Acts on the slot tables: loads experts, and keeps the GPU's page tables in step."""

from array import array
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from webmoe.experts.loads import Load, Packer
from webmoe.experts.slots import SlotTable
from webmoe.gpu.device import Device
from webmoe.gpu.kernels.mixture import ABSENT, Pool
from webmoe.gpu.upload import Uploader
from webmoe.weights.base import Store
from webmoe.weights.gguf import Span


class Pager:
    """Mixtures are numbered from 0 in the order they run, whatever dense layers lie between."""

    def __init__(self, store: Store, pools: Sequence[Pool]) -> None:
        self.tables = [SlotTable(pool.experts, 0) for pool in pools]
        self.latest: list[Sequence[int]] = [() for _ in pools]  # the last token's choices
        self.round_trips = 0
        self.loads = 0
        self._store = store
        self._pools = pools
        self._unrecorded_hits = 0
        # Asking the store is slow for the miss path. Only a store without a disk lets bytes go.
        self._on_disk: set[tuple[int, int]] = set()
        self._store_keeps = store.stats()["storage"] != "memory"

    def attach(
        self, device: Device, uploader: Uploader, pools: Sequence[Pool], slots: int, emptied: bool
    ) -> None:
        """Takes on newly laid out pools. The frequencies carry over."""
        self._device, self._uploader, self._pools = device, uploader, pools
        self._packer = Packer(uploader, pools)
        for table, pool in zip(self.tables, pools, strict=True):
            table.slots = min(slots, pool.experts)
        if emptied:
            self.clear()

    @property
    def complete(self) -> bool:
        """Whether no pass can miss."""
        return all(table.complete for table in self.tables)

    def clear(self) -> None:
        for table in self.tables:
            table.clear()
        self.publish(range(len(self.tables)))

    def publish(self, mixtures: Iterable[int]) -> None:
        """Writes their page tables."""
        pools, tables = self._pools, self.tables
        self._device.write_each(
            [(pools[m].page_table, tables[m].entries.tobytes()) for m in mixtures]
        )

    def publish_wave(self, mixture: int, wave: Collection[int]) -> None:
        """Lists only these experts, which keeps the products from redoing the rest."""
        entries = array("I", [ABSENT]) * self._pools[mixture].experts
        for expert in wave:
            entries[expert] = self.tables[mixture].slot_of[expert]
        self._device.write(self._pools[mixture].page_table, entries.tobytes())

    def spans(self, mixture: int, expert: int) -> list[Span]:
        return [span for matrix in self._pools[mixture].matrices for span in matrix.spans(expert)]

    def is_local(self, mixture: int, expert: int) -> bool:
        if (mixture, expert) in self._on_disk:
            return True
        local = all(map(self._store.is_local, self.spans(mixture, expert)))
        if local and self._store_keeps:
            self._on_disk.add((mixture, expert))
        return local

    async def fetch(self, mixture: int, experts: Sequence[int]) -> None:
        """Brings experts to the disk, all at once so that their requests are merged."""
        if remote := [expert for expert in experts if not self.is_local(mixture, expert)]:
            await self._store.ensure(
                [span for each in remote for span in self.spans(mixture, each)]
            )

    async def serve(
        self,
        wanted: Mapping[int, Sequence[int]],
        on_reach: Callable[[int | None], None] | None = None,
        doubts: int = 0,
    ) -> None:
        """Loads the absent experts that each mixture wants, in order.

        The first mixture needs them. The others only guess, from a pass that had already missed,
        so they get what is on disk and cause no request, and do not get their last `doubts`.
        `on_reach` is told which mixture is loading, so that those before it can run meanwhile,
        and None at the end.
        """
        loads = []
        for place, (mixture, experts) in enumerate(wanted.items()):
            if place == 0:
                absent = self.tables[mixture].absent(experts)
                await self.fetch(mixture, absent)
            else:
                absent = self.tables[mixture].absent(experts[: len(experts) - doubts])
                absent = [expert for expert in absent if self.is_local(mixture, expert)]
            if absent:
                loads.append(self._reserve(mixture, absent, experts))
        parcels, ends = self._packer.pack(loads)

        def on_bytes(done: int) -> None:
            if on_reach:
                on_reach(loads[bisect_right(ends, done)].mixture if done < ends[-1] else None)

        await self._load(loads, parcels, on_bytes, demanded=True)

    async def fill(self, on_bytes: Callable[[int, int], None] | None = None) -> None:
        """Puts the hottest experts that are on disk in the free slots."""
        loads = []
        for mixture, table in enumerate(self.tables):
            if room := table.slots - len(table.slot_of):
                local = [e for e in table.absent(table.hottest()) if self.is_local(mixture, e)]
                loads += [self._reserve(mixture, local[:room], ())] if local else []
        parcels, ends = self._packer.pack(loads)

        def report(done: int) -> None:
            if on_bytes:
                on_bytes(done, ends[-1])

        await self._load(loads, parcels, report, demanded=False)

    def _reserve(self, mixture: int, experts: list[int], pinned: Collection[int]) -> Load:
        return Load(mixture, sorted(experts), self.tables[mixture].vacate(len(experts), pinned))

    async def _load(
        self,
        loads: list[Load],
        parcels: list[int],
        on_bytes: Callable[[int], None] | None,
        demanded: bool,
    ) -> None:
        """The page tables go first: no mixture runs until its bytes have followed."""
        if not loads:
            return
        mixtures = [load.mixture for load in loads]
        for mixture, experts, slots in loads:
            for expert, slot in zip(experts, slots, strict=True):
                self.tables[mixture].place(expert, slot, demanded)
        try:
            await self._uploader.send(parcels, on_bytes, meanwhile=lambda: self.publish(mixtures))
        except BaseException:
            for mixture, experts, _ in loads:
                for expert in experts:
                    self.tables[mixture].remove(expert)
            self.publish(mixtures)
            raise
        self.loads += sum([len(load.experts) for load in loads])

    def record(self, chosen: Sequence[Sequence[int]]) -> None:
        """Counts a committed token, from each mixture's choices."""
        self.latest = list(chosen)
        for table, experts in zip(self.tables, chosen, strict=True):
            table.record(experts)

    def count_hits(self, uses: int) -> None:
        """For tokens whose choices nobody looked at, because none could miss."""
        self._unrecorded_hits += uses

    def stats(self) -> dict[str, Any]:
        tables = self.tables
        return {
            "hits": self._unrecorded_hits + sum(table.hits for table in tables),
            "misses": sum(table.misses for table in tables),
            "evictions": sum(table.evictions for table in tables),
            "loads": self.loads,
            "resident": sum(len(table.slot_of) for table in tables),
            "total": sum(pool.experts for pool in self._pools),
            "slotsPerLayer": max((table.slots for table in tables), default=0),
            "roundTrips": self.round_trips,
        }

    def describe(self) -> list[dict[str, Any]]:
        """For each layer, a letter to an expert: on the GPU, on disk, or remote."""

        def tier(mixture: int, expert: int) -> str:
            if expert in self.tables[mixture].slot_of:
                return "g"
            return "d" if self.is_local(mixture, expert) else "r"

        return [
            {
                "layer": pool.layer,
                "tiers": "".join([tier(mixture, expert) for expert in range(pool.experts)]),
                "used": list(self.latest[mixture]),
            }
            for mixture, pool in enumerate(self._pools)
        ]
