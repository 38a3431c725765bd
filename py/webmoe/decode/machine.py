"""A program installed on a device, with its weights loaded."""

import asyncio
import struct
from array import array
from collections.abc import Callable, Sequence

from webmoe.decode.pace import Pace
from webmoe.decode.prefix import Prefix
from webmoe.decode.program import Program
from webmoe.errors import WebmoeError
from webmoe.experts.pager import Pager
from webmoe.gpu.buffers import WORD_BYTES, Buffer, Constant, whole
from webmoe.gpu.device import Device
from webmoe.gpu.kernels.sampling import STATUS, Status
from webmoe.gpu.player import Player
from webmoe.gpu.tape import CURSOR
from webmoe.gpu.upload import Uploader
from webmoe.weights.base import Store
from webmoe.weights.floats import read_floats


class Machine:
    """Until `install` has succeeded, and after one that did not, it is not `ready`."""

    chunk: Player
    token: Player

    def __init__(self, device: Device, store: Store, program: Program) -> None:
        self.device = device
        self.store = store
        self.program = program
        self.uploader = Uploader(device, store)
        self.pager = Pager(store, program.pools)
        self.prefix = Prefix(program.rewind_tokens)
        self.pace = Pace(len(program.model.layers))
        self.ready = False
        self._filled: set[Buffer] = set()

    async def is_lost(self) -> bool:
        try:
            await self.device.read([])
        except WebmoeError as error:
            return error.code == "device-lost"
        return False

    def move_to(self, device: Device) -> None:
        """The old device was lost, and all that it held."""
        self.device.close()
        self.device, self.ready = device, False
        uploaded, self.uploader = self.uploader.bytes_uploaded, Uploader(device, self.store)
        self.uploader.bytes_uploaded = uploaded
        self._filled.clear()

    async def install(
        self, program: Program, fills_slots: bool, on_bytes: Callable[[int, int], None] | None
    ) -> None:
        """Keeps the weights, experts and KV cache that the old program shares with the new."""
        device, self.ready = self.device, False
        for tape in (program.token_tape, program.chunk_tape):
            for kernel in tape.grids:
                device.compile(kernel)
        self._filled &= program.buffers
        await device.keep_only(program.buffers)
        await self.uploader.bind()
        self.program = program

        # The weights do not wait for the kernels, which a first visit takes seconds to compile.
        binding = asyncio.ensure_future(self._bind_tapes())
        try:
            await self._fill_buffers(on_bytes)
            if fills_slots:
                await self.pager.fill(on_bytes)
            await binding
        finally:
            binding.cancel()
        await self.read_status()  # whatever WebGPU refused shows here
        self.ready = True

    async def _fill_buffers(self, on_bytes: Callable[[int, int], None] | None) -> None:
        device, program = self.device, self.program
        new = program.buffers - self._filled
        if new.intersection(program.state_buffers):
            self.forget_prefix()
        emptied = any(pool.down.matrix.shards[0].buffer in new for pool in program.pools)
        self.pager.attach(
            device, self.uploader, program.pools, program.layout.expert_slots, emptied
        )
        pieces = [piece for matrix in program.resident for piece in matrix.pieces()]
        await self.uploader.upload([piece for piece in pieces if piece.buffer in new], on_bytes)
        for constant in new:
            if isinstance(constant, Constant):
                values = [await read_floats(self.store, source) for source in constant.sources]
                device.write(constant, constant.derive(*values))
        self._filled |= new
        if program.model.embedding.on_host:
            # A row that was fetched for its token would tell the host the text.
            await self.store.ensure([program.model.embedding.rows.span(0)])

    async def _bind_tapes(self) -> None:
        self.token = await Player.bind(self.device, self.program.token_tape)
        self.chunk = await Player.bind(self.device, self.program.chunk_tape)

    async def read_status(self) -> Status:
        return Status(*STATUS.unpack(await self.device.read([self.program.sampler.status])))

    def place_cursor(self, tokens: int, guard_bits: int) -> None:
        """The next pass takes `tokens` tokens from the end of the prefix. Lifts any halt."""
        position = len(self.prefix.tokens)
        cursor = struct.pack("<4I", position, tokens, self.prefix.parity, guard_bits)
        status = STATUS.pack(0, 0, position)
        self.device.write_each([(CURSOR, cursor), (self.program.sampler.report, status)])

    def write_ids(self, ids: Sequence[int], position: int) -> None:
        content = array("I", ids).tobytes()
        self.device.write(self.program.sampler.ids, content, position * WORD_BYTES)

    async def supply_embeddings(self, tokens: Sequence[int]) -> None:
        await self.uploader.upload(self.program.model.embedding.pieces(tokens))

    def forget_prefix(self) -> None:
        self.prefix = Prefix(self.program.rewind_tokens)

    def rewind(self, prompt: Sequence[int], guard_bits: int) -> None:
        if guard_bits < self.prefix.guard_bits:
            self.forget_prefix()  # it may hold values that this guard would have stopped
        self.prefix.guard_bits = guard_bits
        if self.prefix.rewind(prompt):
            for state, snapshot in self.program.snapshots.items():
                self.device.copy(whole(snapshot), state)

    def take_snapshot(self) -> None:
        for state, snapshot in self.program.snapshots.items():
            self.device.copy(whole(state), snapshot)
        self.prefix.take_snapshot()
