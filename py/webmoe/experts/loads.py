"""Turns loads of experts into the uploader's parcels. It is on the miss path, so it remembers."""

from collections.abc import Sequence
from typing import NamedTuple

from webmoe.gpu.kernels.mixture import Pool
from webmoe.gpu.upload import Parcel, Uploader


class Load(NamedTuple):
    """Experts on their way into one mixture's slots."""

    mixture: int
    experts: list[int]
    slots: list[int]


class Packer:
    def __init__(self, uploader: Uploader, pools: Sequence[Pool]) -> None:
        self._uploader = uploader
        self._pools = pools
        self._parcels: dict[tuple[int, int], list[tuple[Parcel, int]]] = {}

    def pack(self, loads: Sequence[Load]) -> tuple[list[int], list[int]]:
        """Their parcels end to end, and the bytes up to the end of each load."""
        table: list[int] = []
        ends, end = [], 0
        for mixture, experts, slots in loads:
            parcels = [self._parcels_of(mixture, expert) for expert in experts]
            # A tensor at a time, which is the file's order and needs the fewest dispatches.
            for run in range(len(parcels[0])):
                for index, slot in enumerate(slots):
                    parcel, slot_chunks = parcels[index][run]
                    table += parcel
                    table[-1] += slot * slot_chunks  # its `first_chunk`
                    end += parcel.size_bytes
            ends.append(end)
        return table, ends

    def _parcels_of(self, mixture: int, expert: int) -> list[tuple[Parcel, int]]:
        """Each is bound for slot 0, and comes with the chunks from one slot to the next."""
        if not (parcels := self._parcels.get((mixture, expert))):
            parcels = self._parcels[mixture, expert] = [
                (self._uploader.parcel(piece), next_slot.first_chunk - piece.first_chunk)
                for matrix in self._pools[mixture].matrices
                for piece, next_slot in zip(
                    matrix.pieces(expert, 0), matrix.pieces(expert, 1), strict=True
                )
            ]
        return parcels
