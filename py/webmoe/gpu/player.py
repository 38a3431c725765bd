"""A tape bound to a device. A leg of it is a few layers that can be encoded ahead of time."""

import asyncio
import json
from array import array
from bisect import bisect_left, bisect_right
from typing import Any

from webmoe.bridge import to_js
from webmoe.errors import WebmoeError
from webmoe.gpu.buffers import Buffer, whole
from webmoe.gpu.device import Device
from webmoe.gpu.tape import Extent, Tape

_TIMED_STEPS = 2048  # a query set holds at most twice as many timestamps
TIMESTAMPS = Buffer("timestamps", 16 * _TIMED_STEPS)
_REMEMBERED_GRIDS = 16
_LEG_LAYERS = 3
_SUBMITTED_LEGS = 2


class Player:
    def __init__(self, device: Device, tape: Tape, bound: Any) -> None:
        self.tape = tape
        self._device = device
        self._bound = bound
        self._layer_ends = [probe.step for probe in tape.probes if probe.stage == "layer_output"]
        self._leg_starts = [0, *self._layer_ends[_LEG_LAYERS - 1 : -1 : _LEG_LAYERS]]
        self._grids: dict[Extent, Any] = {}

    @classmethod
    async def bind(cls, device: Device, tape: Tape) -> Player:
        compiled = await asyncio.gather(*map(device.compile, tape.grids))
        kernel_index = {kernel: index for index, kernel in enumerate(tape.grids)}
        buffer_index = {buffer: index for index, buffer in enumerate(device.buffers)}
        steps = []
        for kernel, bindings in tape.steps:
            index = kernel_index[kernel]
            views = [tape.view(bindings[name]) for name in compiled[index].bindings]
            steps.append([index, [[buffer_index[buffer], at, size] for buffer, at, size in views]])
        bound = device.runtime.bindTape(
            device.handle,
            to_js([{"pipeline": each.pipeline, "layout": each.layout} for each in compiled]),
            to_js(list(device.buffers.values())),
            json.dumps(steps),
        )
        return cls(device, tape, bound)

    def play(self, extent: Extent, start: int = 0, stop: int | None = None) -> None:
        """Encodes a range of steps. They run at the device's next submission."""
        stop = len(self.tape) if stop is None else stop
        self._device.queue.play(self._bound, start, stop, self._grids_for(extent))

    def play_in_layers(self, extent: Extent, start: int = 0, stop: int | None = None) -> None:
        """Submits each layer: a system resets a GPU that is too long on one submission."""
        stop = len(self.tape) if stop is None else stop
        self._submit_at([*_between(self._layer_ends, start, stop), stop], extent, start)

    def play_eagerly(self, extent: Extent, start: int = 0, stop: int | None = None) -> None:
        """For an idle GPU, which then runs the first legs while the browser translates more."""
        stop = len(self.tape) if stop is None else stop
        ends = _between(self._leg_starts, start, stop)[::_SUBMITTED_LEGS]
        self._submit_at(ends, extent, start)
        self.play(extent, ends[-1] if ends else start, stop)

    def prepare(self, extent: Extent, start: int) -> None:
        """Has the browser check the legs from `start` on now, while it has nothing else to do."""
        bounds = [*self._leg_starts[bisect_left(self._leg_starts, start) :], len(self.tape)]
        self._device.queue.prepare(self._bound, to_js(bounds), self._grids_for(extent))

    def leg_start(self, step: int) -> int:
        return self._leg_starts[bisect_right(self._leg_starts, step) - 1]

    def _submit_at(self, ends: list[int], extent: Extent, start: int) -> None:
        for end in ends:
            self.play(extent, start, end)
            self._device.queue.submit()
            start = end

    async def time(self, extent: Extent) -> list[tuple[str, float]]:
        """Plays the tape, and gives the label and the GPU's microseconds of each step that ran."""
        device, tape, grids = self._device, self.tape, self._grids_for(extent)
        if not device.handle.features.has("timestamp-query"):
            raise WebmoeError("no-timestamps", "This GPU has no timestamp queries to profile with.")
        stamps = array("Q")
        for start in range(0, len(tape), _TIMED_STEPS):
            stop = min(start + _TIMED_STEPS, len(tape))
            device.queue.playTimed(self._bound, start, stop, grids, device.buffers[TIMESTAMPS])
            stamps.frombytes(await device.read([whole(TIMESTAMPS)]))
        return [
            (tape.labels[step.kernel], (stamps[2 * index + 1] - stamps[2 * index]) / 1000)
            for index, step in enumerate(tape.steps)
            if tape.grids[step.kernel](extent)[0]
        ]

    def _grids_for(self, extent: Extent) -> Any:
        if extent not in self._grids:
            if len(self._grids) == _REMEMBERED_GRIDS:
                self._grids.clear()
            self._grids[extent] = to_js([grid(extent) for grid in self.tape.grids.values()])
        return self._grids[extent]


def _between(steps: list[int], start: int, stop: int) -> list[int]:
    return steps[bisect_right(steps, start) : bisect_left(steps, stop)]
