"""Moves weights from the store to the GPU: disk -> mapped staging buffer -> repack.wgsl.

Python lists the pieces. The loop over them is in web/runtime/tape/conveyor.js, for in Python it
would take as long as copying their bytes.
"""

from array import array
from collections.abc import Callable, Sequence
from itertools import batched, chain
from typing import NamedTuple

from webmoe.bridge import to_js
from webmoe.gpu.buffers import BINDING_ALIGNMENT, CHUNK_BYTES, Buffer
from webmoe.gpu.device import Device
from webmoe.gpu.matrix import Piece, RowFormat
from webmoe.gpu.shaders import Kernel
from webmoe.weights.base import Store
from webmoe.weights.gguf import Span
from webmoe.weights.types import GROUP_WEIGHTS

# How many staging buffers there are of each size. Unmapping copies one whole, whatever it holds.
_RINGS = [(2**19, 4), (2**20, 14), (2**22, 4)]
STAGING_BYTES = sum(size * count for size, count in _RINGS)
BATCH_BYTES = _RINGS[-1][0]
_MAX_PIECES = 128  # in a batch
_MAX_BATCHES = 8  # in a submission
_THREADS = 64
LANDING = Buffer("landing", BATCH_BYTES + 256)  # repack.wgsl reads a little past a row
# One batch more, since a binding may start at any piece.
_PIECES = Buffer("pieces", (_MAX_BATCHES + 1) * _MAX_PIECES * BINDING_ALIGNMENT)
UPLOAD_BUFFERS = (LANDING, _PIECES)
_REPACK = Kernel("repack", (("THREADS", _THREADS),), ())


class Parcel(NamedTuple):
    """A piece as the conveyor takes it. It holds until the device's buffers are replaced."""

    part: int
    offset: int
    size_bytes: int
    kind: int
    first_chunk: int


class Uploader:
    def __init__(self, device: Device, store: Store) -> None:
        self.bytes_uploaded = 0
        self._device = device
        self._store = store
        self._kinds: dict[tuple[RowFormat, Buffer], int] = {}
        settings = {
            "rings": _RINGS,
            "maxPieces": _MAX_PIECES,
            "maxBatches": _MAX_BATCHES,
            "threads": _THREADS,
            "hurries": not device.adapter.software,
        }
        self._conveyor = device.runtime.Conveyor.new(device.handle, device.queue, to_js(settings))
        device.compile(_REPACK, dynamic="pieces")

    async def bind(self) -> None:
        """Takes on the device's buffers, whenever they have been replaced."""
        buffers, (pipeline, layout, _) = self._device.buffers, await self._device.compile(_REPACK)
        repack = {"pipeline": pipeline, "layout": layout}
        self._conveyor.bind(
            to_js(repack | {"pieces": buffers[_PIECES], "landing": buffers[LANDING]})
        )
        self._kinds.clear()

    def parcel(self, piece: Piece) -> Parcel:
        key = (piece.format, piece.buffer)
        if (kind := self._kinds.get(key)) is None:
            destination = self._device.buffers[piece.buffer]
            kind = self._kinds[key] = self._conveyor.addKind(destination, to_js(_describe(key[0])))
        return Parcel(*piece.span, kind, piece.first_chunk)

    async def upload(
        self, pieces: Sequence[Piece], on_bytes: Callable[[int, int], None] | None = None
    ) -> None:
        """When this returns, whatever is queued next sees the rows. Reports (done, total)."""
        if pieces:
            total = sum(piece.span.size_bytes for piece in pieces)
            table = list(chain.from_iterable(map(self.parcel, pieces)))
            await self.send(table, on_bytes and (lambda done: on_bytes(done, total)))

    async def send(
        self,
        table: list[int],
        on_bytes: Callable[[int], None] | None,
        meanwhile: Callable[[], None] | None = None,
    ) -> None:
        """`table` is parcels, end to end. What `on_bytes` queues sees the bytes that it is told of.

        `meanwhile` runs once the readers have started, before anything is sent.
        """
        shipment = self._conveyor.start(to_js(array("d", table)), self._store.source)
        try:
            if meanwhile:
                meanwhile()
            while lacking := await self._device.wait(shipment.run(on_bytes)):
                copies = lacking.copies.to_py()
                spans = [Span(*copy) for copy in batched(copies, 3, strict=True)]
                await self._store.read_into(spans, lacking.target)
        finally:
            shipment.stop()
            self.bytes_uploaded += shipment.sentBytes


def _describe(form: RowFormat) -> list[int]:
    """The fields of repack.wgsl's Piece after `rows`."""
    return [
        form.source_bytes,
        form.chunks,
        form.blocks,
        form.block_bytes,
        form.block_bytes % CHUNK_BYTES if form.type.rest_first else 0,
        form.body_chunks,
        sum(bits << 4 * run for run, bits in enumerate(form.type.field_bits)),
        form.type.fields_at,
        form.type.block_weights <= GROUP_WEIGHTS,
    ]
