"""Runs kernels by themselves, on weights and activations that a check makes up."""

import itertools
import struct
from dataclasses import replace

from js import Uint8Array

from checks.engines import fetch_arrays, load_options, url_of
from webmoe.bridge import to_js
from webmoe.gpu.adapter import request_adapter
from webmoe.gpu.buffers import Buffer, Constant, View
from webmoe.gpu.dequantize import RANGE
from webmoe.gpu.device import Device
from webmoe.gpu.matrix import Matrix, RowFormat, Rows
from webmoe.gpu.player import Player
from webmoe.gpu.tape import CURSOR, Extent, Tape
from webmoe.gpu.tuning import Tuning
from webmoe.gpu.upload import UPLOAD_BUFFERS, Uploader
from webmoe.weights.types import WEIGHT_TYPES

TOLERANCE = 1e-4  # of the largest expected value
UNGUARDED = 0xFFFFFFFF
KEY_STEP = 64
# So few workgroups that even a small product gives each thread several turns.
HARDWARE = Tuning(packed_dots=True, workgroups=2, split_workgroups=8)


async def tuned_adapter(tuning):
    """With "hardware" in place of "own", a software adapter gets a real GPU's kernels."""
    adapter = await request_adapter(load_options().get("gpu_features"))
    return replace(adapter, tuning=HARDWARE) if tuning == "hardware" else adapter


def assert_close(found, expected, tolerance=TOLERANCE):
    assert found.shape == expected.shape, (found.shape, expected.shape)
    error = abs(found - expected).max() / abs(expected).max()
    row = abs(found - expected).max(-1).argmax()
    assert error <= tolerance, f"off by {error:.2g}, in row {row}"


class Rig:
    """Also the store that its weights are uploaded from."""

    source = None

    def __init__(self, tuning):
        self._tuning = tuning

    async def __aenter__(self):
        self._blocks = await fetch_arrays(url_of("blocks.npz"))
        import numpy

        self._numpy, self.random = numpy, numpy.random.default_rng(0)
        self.device = await Device.open(await tuned_adapter(self._tuning))
        self._uploader = Uploader(self.device, self)
        self._file, self._pieces, self._contents = bytearray(), [], {}
        self._names = (f"made up {number}" for number in itertools.count())
        return self

    async def __aexit__(self, *_):
        self.device.close()

    async def read_into(self, spans, target):
        content = b"".join(self._file[span.offset : span.end] for span in spans)
        Uint8Array.new(target).set(to_js(content))

    def normal(self, *shape):
        """Exact in f32, and held in f64 for the references."""
        return self.random.normal(size=shape).astype("float32").astype("float64")

    def buffer(self, size_bytes):
        return Buffer(next(self._names), size_bytes)

    def constant(self, values, dtype="float32"):
        content = self._numpy.asarray(values).astype(dtype).tobytes()
        constant = Constant(next(self._names), len(content), (), bytes)
        self._contents[constant] = content
        return constant

    def matrix(self, halves, columns, shards=1, slot_of=(0,)):
        """Each half lists (type, rows). Gives too gguf's values: [half, expert, row, column]."""
        made = [[self._rows(*run, columns, len(slot_of)) for run in half] for half in halves]
        runs = [[rows for rows, _ in half] for half in made]
        counts = {"slots": len(slot_of), "matrices": len(slot_of)}
        matrix = Matrix(runs, 2**30, **counts)
        if shards > 1:
            matrix = Matrix(runs, matrix.shards[0].buffer.size_bytes // shards, **counts)
            assert len(matrix.shards) >= shards
        for expert, slot in enumerate(slot_of):
            self._pieces += matrix.pieces(expert, slot)
        values = [self._numpy.concatenate([each for _, each in half], axis=1) for half in made]
        return matrix, self._numpy.stack(values).astype("float64")

    def _rows(self, name, count, columns, experts):
        kind, blocks = WEIGHT_TYPES[name], self._blocks[name]
        picks = self.random.integers(
            len(blocks), size=experts * count * columns // kind.block_weights
        )
        start, stride = len(self._file), count * kind.size_bytes(columns)
        self._file += blocks[picks].tobytes()
        form = RowFormat(kind, columns)
        rows = Rows(next(self._names), form, count, lambda expert: (0, start + expert * stride))
        return rows, self._blocks[f"{name} values"][picks].reshape(experts, count, columns)

    def tapes(self, capacity, tripped=None):
        """One for a chunk, and one for a token."""
        tuning, tripped = self.device.adapter.tuning, tripped or View(self.buffer(4), 0, 4)
        return Tape(tuning, capacity, True, tripped), Tape(tuning, 1, False, tripped)

    async def bind(self, *tapes):
        """Allocates and fills what the tapes use, and gives their players."""
        buffers = {CURSOR, RANGE, *UPLOAD_BUFFERS}.union(*(tape.place() for tape in tapes))
        await self.device.keep_only(buffers)
        await self._uploader.bind()
        await self._uploader.upload([piece for piece in self._pieces if piece.buffer in buffers])
        for constant in buffers & self._contents.keys():
            self.device.write(constant, self._contents[constant])
        return [await Player.bind(self.device, tape) for tape in tapes]

    def place_cursor(self, position, tokens, parity=0):
        self.device.write(CURSOR, struct.pack("<4I", position, tokens, parity, UNGUARDED))

    def write(self, tensor, values):
        self.device.write(tensor.tape.view(tensor).buffer, values.astype("float32").tobytes())

    async def play(self, player, inputs, output, tokens, position=0, parity=0):
        """Writes each input just before its first use, since a chunk's tensors share buffers."""
        extent = Extent(tokens, -(-(position + tokens) // KEY_STEP) * KEY_STEP)
        self.place_cursor(position, tokens, parity)
        waiting = dict(inputs)
        for index, step in enumerate(player.tape.steps):
            for tensor in waiting.keys() & step.bindings.values():
                self.write(tensor, waiting.pop(tensor))
            player.play(extent, index, index + 1)
        content = await self.device.read([player.tape.rows(output, 0, tokens)])
        return self._numpy.frombuffer(content, "float32").reshape(tokens, -1)

    async def run(self, record, *inputs, capacity=None, singly=(0,)):
        """Takes the rows of `inputs` through `record(tape, *tensors)`, and gives its output rows.

        The positions in `singly` take the token's kernels, and the rest those of a chunk.
        """
        count = len(inputs[0])
        tapes = self.tapes(capacity or count)
        tensors = [[tape.tensor(each.shape[1]) for each in inputs] for tape in tapes]
        outputs = [record(tape, *each) for tape, each in zip(tapes, tensors, strict=True)]
        players, rows, start = await self.bind(*tapes), [], 0
        while start < count:
            kind = int(start in singly)
            stop = min(start + tapes[kind].capacity, count, *(at for at in singly if at > start))
            given = zip(tensors[kind], (each[start:stop] for each in inputs), strict=True)
            parity = len(rows) % 2
            rows += [
                await self.play(players[kind], given, outputs[kind], stop - start, start, parity)
            ]
            start = stop
        return self._numpy.concatenate(rows)
