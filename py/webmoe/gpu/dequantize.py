"""Reads a matrix on the GPU back as f32, through the same decoders that the products use."""

import struct

from webmoe.gpu.buffers import WORD_BYTES, Buffer, View, ceil_div
from webmoe.gpu.device import Device
from webmoe.gpu.matrix import Matrix
from webmoe.gpu.player import Player
from webmoe.gpu.tape import Extent, Tape
from webmoe.gpu.upload import BATCH_BYTES, LANDING
from webmoe.weights.types import GROUP_WEIGHTS

RANGE = Buffer("rows to dequantize", 16)
_THREADS = 64


async def dequantize(device: Device, matrix: Matrix, slot: int) -> list[bytes]:
    """Each half's rows. They pass through the uploads' buffer, which is idle meanwhile."""
    row_bytes = matrix.columns * WORD_BYTES
    step = BATCH_BYTES // row_bytes
    halves: list[list[bytes]] = [[] for _ in matrix.halves]
    for shard in matrix.shards:
        tape = Tape(device.adapter.tuning, 1, tiled=False)
        tape.dispatch(
            "dequantize",
            lambda extent: (
                ceil_div(extent.tokens * matrix.columns // GROUP_WEIGHTS, _THREADS),
                1,
                1,
            ),
            shard,
            range=RANGE,
            output=LANDING,
            COLUMNS=matrix.columns,
            THREADS=_THREADS,
        )
        player = await Player.bind(device, tape)
        for half, parts in enumerate(halves):
            for first in range(0, shard.rows, step):
                count = min(step, shard.rows - first)
                device.write(RANGE, struct.pack("<3I", slot, half * shard.rows + first, count))
                player.play(Extent(count))
                parts.append(await device.read([View(LANDING, 0, count * row_bytes)]))
    return [b"".join(parts) for parts in halves]
