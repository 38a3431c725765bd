"""Moves weights from the store to the GPU: disk -> mapped staging buffer -> repack.wgsl."""

import struct
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from webmoe.bridge import to_js
from webmoe.gpu.buffers import BINDING_ALIGNMENT, CHUNK_BYTES, Buffer, ceil_div, round_up
from webmoe.gpu.device import COPY_SRC, MAP_WRITE, Compiled, Device
from webmoe.gpu.matrix import Piece
from webmoe.gpu.shaders import Kernel
from webmoe.weights.base import Store
from webmoe.weights.gguf import Span
from webmoe.weights.types import GROUP_WEIGHTS

# Unmapping copies a whole buffer however little it holds, so they are small and many.
STAGING_BYTES = 4 * 2**20
STAGING_BUFFERS = 8
_MAX_PIECES = 128
_THREADS = 64
_PIECE = struct.Struct(f"<10I{BINDING_ALIGNMENT - 40}x")
LANDING = Buffer("landing", STAGING_BYTES + 256)  # repack.wgsl reads a little past a row
_PIECES = Buffer("pieces", _MAX_PIECES * _PIECE.size)
UPLOAD_BUFFERS = (LANDING, _PIECES)
_REPACK = Kernel("repack", (("THREADS", _THREADS),), ())


class Uploader:
    def __init__(self, device: Device, store: Store) -> None:
        self.bytes_uploaded = 0
        self._device = device
        self._store = store
        self._ring: deque[Any] = deque()  # promises of mapped buffers, oldest first
        self._groups: dict[Buffer, Any] = {}
        self._repack: Compiled | None = None
        device.compile(_REPACK, dynamic="piece")

    def forget_buffers(self) -> None:
        """The device's buffers were replaced."""
        self._groups.clear()

    async def upload(
        self, pieces: Sequence[Piece], on_bytes: Callable[[int, int], None] | None = None
    ) -> None:
        """When this returns, whatever is queued next sees the rows. Reports (done, total)."""
        done, total = 0, sum(piece.span.size_bytes for piece in pieces)
        self._repack = self._repack or await self._device.compile(_REPACK)
        for batch, offsets, size_bytes in _batches(pieces):
            await self._send(self._repack, batch, offsets, size_bytes)
            self.bytes_uploaded += size_bytes
            if on_bytes:
                done += sum(piece.span.size_bytes for piece in batch)
                on_bytes(done, total)

    async def _send(
        self, repack: Compiled, pieces: list[Piece], offsets: list[int], size_bytes: int
    ) -> None:
        device = self._device
        staging = await self._take_staging()
        try:
            spans = [piece.span for piece in pieces]
            await self._store.read_into(spans, staging.getMappedRange(0, size_bytes), offsets)
            staging.unmap()
            device.write(_PIECES, b"".join(map(_describe, pieces, offsets)))
            device.queue.copy(staging, 0, device.buffers[LANDING], 0, size_bytes)
            dispatches = [
                [self._group(repack, piece.buffer), index * _PIECE.size, _workgroups(piece)]
                for index, piece in enumerate(pieces)
            ]
            device.queue.dispatchEach(repack.pipeline, to_js(dispatches))
        finally:
            self._ring.append(device.queue.remap(staging))

    async def _take_staging(self) -> Any:
        device = self._device
        if len(self._ring) < STAGING_BUFFERS:
            return device.handle.createBuffer(
                size=STAGING_BYTES, usage=MAP_WRITE | COPY_SRC, mappedAtCreation=True
            )
        oldest = self._ring[0]
        if oldest.buffer.mapState != "mapped":
            device.hurry(oldest)
            await device.wait(oldest.done)
        return self._ring.popleft().buffer

    def _group(self, repack: Compiled, destination: Buffer) -> Any:
        if destination not in self._groups:
            buffers = self._device.buffers
            resources = [
                {"buffer": buffers[_PIECES], "size": _PIECE.size},
                {"buffer": buffers[LANDING]},
                {"buffer": buffers[destination]},
            ]
            entries = [{"binding": at, "resource": each} for at, each in enumerate(resources)]
            descriptor = to_js({"layout": repack.layout, "entries": entries})
            self._groups[destination] = self._device.handle.createBindGroup(descriptor)
        return self._groups[destination]


def _batches(pieces: Iterable[Piece]) -> Iterator[tuple[list[Piece], list[int], int]]:
    """Fills one staging buffer after another, cutting pieces between rows."""
    batch: list[Piece] = []
    offsets: list[int] = []
    filled = 0
    for (part, offset, left), form, buffer, chunk in pieces:
        while left:
            rows = min(left, STAGING_BYTES - filled) // form.source_bytes
            if size := rows * form.source_bytes:
                batch.append(Piece(Span(part, offset, size), form, buffer, chunk))
                offsets.append(filled)
                filled = round_up(filled + size, CHUNK_BYTES)
                offset, left, chunk = offset + size, left - size, chunk + rows * form.chunks
            if left or len(batch) == _MAX_PIECES:
                yield batch, offsets, filled
                batch, offsets, filled = [], [], 0
    if batch:
        yield batch, offsets, filled


def _workgroups(piece: Piece) -> int:
    rows = piece.span.size_bytes // piece.format.source_bytes
    return ceil_div(rows * piece.format.chunks, _THREADS)


def _describe(piece: Piece, source_byte: int) -> bytes:
    form = piece.format
    return _PIECE.pack(
        source_byte,
        piece.first_chunk,
        piece.span.size_bytes // form.source_bytes,
        form.source_bytes,
        form.chunks,
        form.blocks,
        form.block_bytes,
        form.block_bytes % CHUNK_BYTES if form.type.rest_first else 0,
        form.body_chunks,
        form.type.block_weights <= GROUP_WEIGHTS,
    )
