"""The CPU routing path: a mixture's NumPy reference computes it in the GPU's place."""

from collections import OrderedDict
from typing import Any

from webmoe.bridge import import_numpy
from webmoe.decode.arrays import read_array, read_rows
from webmoe.decode.machine import Machine
from webmoe.gpu.buffers import Constant, View
from webmoe.gpu.dequantize import dequantize
from webmoe.gpu.kernels.mixture import Mixture

DEFAULT_CACHE_BYTES = 256 * 2**20


class DequantizedCache:
    """Experts as f32 arrays. The least recently used leave first."""

    def __init__(self) -> None:
        self.hits = self.misses = self.size_bytes = 0
        self.max_bytes = DEFAULT_CACHE_BYTES
        self._entries: OrderedDict[object, list[Any]] = OrderedDict()

    def get(self, key: object) -> list[Any] | None:
        if key not in self._entries:
            self.misses += 1
            return None
        self.hits += 1
        self._entries.move_to_end(key)
        return self._entries[key]

    def put(self, key: object, arrays: list[Any]) -> None:
        self._entries[key] = arrays
        self.size_bytes += sum(array.nbytes for array in arrays)
        self.shrink_to(self.max_bytes)

    def shrink_to(self, size_bytes: int) -> None:
        while self.size_bytes > size_bytes:
            self.size_bytes -= sum(array.nbytes for array in self._entries.popitem(last=False)[1])

    def stats(self) -> dict[str, int]:
        return {
            "hits": self.hits,
            "misses": self.misses,
            "sizeBytes": self.size_bytes,
            "maxBytes": self.max_bytes,
        }


class CpuExperts:
    def __init__(self, machine: Machine) -> None:
        self.cache = DequantizedCache()
        self._machine = machine
        self._constants: dict[Constant, Any] = {}

    async def compute(self, index: int, mixture: Mixture, tokens: int) -> bytes:
        self._numpy = numpy = await import_numpy()
        from webmoe.reference import mixture as reference
        from webmoe.reference.layers import rms_norm

        device, tape = self._machine.device, mixture.output.tape
        routing, pool, normed = mixture.routing, mixture.pool, mixture.input
        weight = await self._constant(normed.weight)
        x = rms_norm(await read_rows(device, normed.input, tokens), weight, normed.epsilon)
        chosen, weights = reference.route(
            await read_rows(device, mixture.logits, tokens),
            routing,
            await self._constant(routing.selection_bias),
            await self._constant(routing.expert_scales),
        )
        biases = await self._constant(pool.gate_up.bias), await self._constant(pool.down.bias)
        results = numpy.zeros((*chosen.shape, x.shape[1]), "float32")
        for expert in numpy.unique(chosen).tolist():
            rows, ranks = numpy.nonzero(chosen == expert)
            gate, up, down = await self._expert(index, mixture, expert)
            results[rows, ranks] = reference.expert(
                x[rows], expert, gate, up, down, *biases, pool.gate_up.activation
            )
        output = mixture.scale * reference.combine(results, weights)
        if mixture.residual:
            output += await read_rows(device, mixture.residual, tokens)

        # Slot 0 for all, so that the pass commits.
        words = [chosen, numpy.zeros_like(chosen), weights.astype("float32").view("uint32")]
        choices: bytes = numpy.stack(words, axis=-1).astype("uint32").tobytes()
        target = tape.view(mixture.choices)
        device.write(tape.view(mixture.output).buffer, output.astype("float32").tobytes())
        device.write(target.buffer, choices, target.offset)
        return choices

    async def _constant(self, constant: Constant | None) -> Any:
        if constant is None:
            return None
        if constant not in self._constants:
            view = View(constant, 0, constant.size_bytes)
            self._constants[constant] = await read_array(self._machine.device, view)
        return self._constants[constant]

    async def _expert(self, index: int, mixture: Mixture, expert: int) -> list[Any]:
        """The gate, up and down matrices. The GPU decodes them, so each type has one decoder."""
        if cached := self.cache.get((index, expert)):
            return cached
        machine = self._machine
        await machine.pager.serve({index: [expert]})
        slot = machine.pager.tables[index].slot_of[expert]
        arrays = [
            self._numpy.frombuffer(half, "float32").reshape(matrix.rows, -1)
            for matrix in mixture.pool.matrices
            for half in await dequantize(machine.device, matrix, slot)
        ]
        self.cache.put((index, expert), arrays)
        return arrays
