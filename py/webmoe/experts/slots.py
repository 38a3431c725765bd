"""Which of a layer's experts sits in which slot, and which should leave. No device here."""

from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from webmoe.gpu.kernels.mixture import ABSENT

DECAY = 0.97  # of an expert's frequency, for each token
_RESCALE_ABOVE = 1e30


class SlotTable:
    def __init__(self, experts: int, slots: int) -> None:
        self.slots = slots
        self.slot_of: dict[int, int] = {}
        self.entries = array("I", [ABSENT]) * experts  # the same, as the GPU reads it
        self.frequency = [0.0] * experts
        self.hits = self.misses = self.evictions = 0
        self._late: set[int] = set()  # loaded for the pass at hand, so using one is a miss
        self._weight = 1.0  # of one use; it grows, which spares decaying every expert

    @property
    def complete(self) -> bool:
        return len(self.slot_of) == len(self.frequency)

    def absent(self, experts: Iterable[int]) -> list[int]:
        return [expert for expert in experts if expert not in self.slot_of]

    def hottest(self) -> list[int]:
        return sorted(range(len(self.frequency)), key=self.frequency.__getitem__, reverse=True)

    def vacate(self, count: int, pinned: Collection[int]) -> list[int]:
        """Gives `count` empty slots, evicting the least used experts that are not `pinned`."""
        free: list[int] = []
        if len(self.slot_of) < self.slots:
            free = sorted(set(range(self.slots)) - set(self.slot_of.values()))[:count]
        if len(free) < count:
            leaving = sorted(self.slot_of.keys() - pinned, key=self.frequency.__getitem__)
            self.evictions += count - len(free)
            free += [self.remove(expert) for expert in leaving[: count - len(free)]]
        return free

    def place(self, expert: int, slot: int, demanded: bool) -> None:
        self.slot_of[expert] = self.entries[expert] = slot
        if demanded:
            self._late.add(expert)

    def remove(self, expert: int) -> int:
        self.entries[expert] = ABSENT
        return self.slot_of.pop(expert)

    def clear(self) -> None:
        for expert in list(self.slot_of):
            self.remove(expert)
        self._late.clear()

    def record(self, chosen: Sequence[int]) -> None:
        """Counts a committed token."""
        self._age(1)
        for expert in chosen:
            self.frequency[expert] += self._weight
        self._settle(chosen, len(chosen))

    def record_chunk(self, counts: Counter[int], tokens: int) -> None:
        """Counts a chunk as if its uses were spread evenly over it."""
        self._age(min(tokens, 1000))
        share = self._weight * (1 - DECAY**tokens) / (1 - DECAY) / tokens
        for expert, count in counts.items():
            self.frequency[expert] += share * count
        self._settle(counts, counts.total())

    def waves(self, counts: Counter[int], least: int) -> Iterator[list[int]]:
        """Cuts a chunk's experts into sets that fit. Each is loaded once, and the hottest last."""
        waiting = sorted(self.absent(counts), key=lambda expert: (counts[expert], expert))
        present = [expert for expert in counts if expert in self.slot_of]
        room = self.slots - len(present)
        yield present + waiting[:room]
        # Later waves recycle only a part of the slots, and leave the hottest experts in place.
        size = max(self.slots // 4, least)
        for start in range(room, len(waiting), size):
            yield waiting[start : start + size]

    def _age(self, tokens: int) -> None:
        self._weight /= DECAY**tokens
        if self._weight > _RESCALE_ABOVE:
            self.frequency = [each / self._weight for each in self.frequency]
            self._weight = 1.0

    def _settle(self, used: Iterable[int], uses: int) -> None:
        misses = len(self._late.intersection(used)) if self._late else 0
        self._late.clear()
        self.misses += misses
        self.hits += uses - misses
