"""How near the matrix-vector kernel comes to the GPU's memory bandwidth, for each weight type."""

import time
from typing import Any

from webmoe.gpu.adapter import request_adapter
from webmoe.gpu.buffers import CHUNK_BYTES, Buffer, View
from webmoe.gpu.device import Device
from webmoe.gpu.kernels.products import Linear
from webmoe.gpu.matrix import Matrix, RowFormat, Rows
from webmoe.gpu.player import Player
from webmoe.gpu.tape import Extent, Tape
from webmoe.gpu.tuning import Limits
from webmoe.weights.types import WEIGHT_TYPES

_COLUMNS = 4096
_MATRICES = 8  # of 128 MiB each, so that no cache holds them
_SOFTWARE_BYTES = 2**20
_READ_STEPS = 4
_SECONDS = 0.1
_ROUNDS = 4  # each sizes the next, and the best counts
# Any four bytes of this are small normal numbers, as f32, f16 or an MXFP4 exponent.
_FILLER = bytes([0x31, 0x2A, 0x35, 0x2C])


async def bandwidth() -> dict[str, Any]:
    """In bytes a second: `read` for a kernel that only reads, `matvec` by weight type."""
    device = await Device.open(await request_adapter())
    try:
        return await _measure(device)
    finally:
        device.close()


async def _measure(device: Device) -> dict[str, Any]:
    tuning = device.adapter.tuning
    size = _SOFTWARE_BYTES if device.adapter.software else Limits().binding_bytes
    weights = [Buffer(f"weights {index}", size) for index in range(_MATRICES)]
    await device.keep_only(weights)
    device.write(weights[0], _FILLER * (_SOFTWARE_BYTES // len(_FILLER)))
    for buffer in weights[1:] + weights[:1]:
        for offset in range(0, size, _SOFTWARE_BYTES):
            source = weights[buffer is weights[0]]
            device.copy(View(source, 0, _SOFTWARE_BYTES), buffer, offset)

    async def rate(tape: Tape, read_bytes: int) -> float:
        await device.keep_only(tape.place())
        player = await Player.bind(device, tape)
        repeats, best = 1, 0.0
        for _ in range(_ROUNDS):
            started = time.perf_counter()
            for _ in range(repeats):
                player.play(Extent())
            await device.read([View(weights[0], 0, 4)])
            seconds = max(time.perf_counter() - started, 1e-4)
            best = max(best, repeats * _MATRICES * read_bytes / seconds)
            repeats = max(round(repeats * _SECONDS / seconds), 1)
        return best

    tape = Tape(tuning, 1, tiled=False)
    groups = size // (CHUNK_BYTES * _READ_STEPS * tuning.threads)
    output = tape.tensor(1)
    for buffer in weights:
        constants: dict[str, Any] = {"STEPS": _READ_STEPS, "THREADS": tuning.threads}
        tape.dispatch("read", lambda _: (groups, 1, 1), weights=buffer, output=output, **constants)
    read = await rate(tape, size)

    products = {}
    for name, weight_type in WEIGHT_TYPES.items():
        form, tape = RowFormat(weight_type, _COLUMNS), Tape(tuning, 1, tiled=False)
        rows = Rows(name, form, size // (form.chunks * CHUNK_BYTES), lambda _: (0, 0))
        x = tape.tensor(_COLUMNS)
        for buffer in weights:
            matrix = Matrix([[rows]], size)
            matrix.shards[0].buffer = buffer
            Linear(matrix)(x)
        products[name] = await rate(tape, rows.span(0).size_bytes)
    return {"read": read, "matvec": products}
