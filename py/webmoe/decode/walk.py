"""Plays one pass a layer at a time, stopping wherever the host has something to do.

Prefill runs this way, since a chunk's experts may not all fit. So does decoding that is watched,
or that routes on the CPU.
"""

from array import array
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from webmoe.decode.machine import Machine
from webmoe.decode.watch import Watch
from webmoe.gpu.buffers import WORD_BYTES
from webmoe.gpu.kernels.mixture import CHOICE_WORDS, Mixture
from webmoe.gpu.player import Player
from webmoe.gpu.tape import Extent

# Computes a mixture for a number of tokens in the GPU's place, and gives its choices.
type Substitute = Callable[[int, Mixture, int], Awaitable[bytes]]


class Stop(NamedTuple):
    """The host runs `action` in place of the steps from `start` to `stop`."""

    start: int
    stop: int
    action: Callable[[], Awaitable[None]]


class Walk:
    def __init__(self, machine: Machine, watch: Watch, substitute: Substitute | None) -> None:
        self._machine = machine
        self._watch = watch
        self._substitute = substitute

    async def run(self, player: Player, extent: Extent, end: int) -> None:
        """Plays the steps before `end`, for the tokens that follow the prefix."""
        machine, tape = self._machine, player.tape
        position = len(machine.prefix.tokens)
        stops = [
            Stop(
                probe.step, probe.step, partial(self._watch.sample, probe, position, extent.tokens)
            )
            for probe in tape.probes
            if probe.step <= end
            and self._watch.wants(probe.stage, probe.layer, position, extent.tokens)
        ]
        for index, mixture in enumerate(tape.mixtures):
            if machine.pager.tables[index].complete and not (
                self._watch.routing or self._substitute
            ):
                machine.pager.count_hits(extent.tokens * mixture.routing.used)
            else:
                action = partial(self._mix, player, extent, index)
                stops.append(Stop(mixture.steps.start, mixture.steps.stop, action))

        step = 0
        for stop in sorted(stops, key=lambda stop: stop[:2]):
            player.play_in_layers(extent, step, stop.start)
            await stop.action()
            step = stop.stop
        player.play_in_layers(extent, step, end)

    async def _mix(self, player: Player, extent: Extent, index: int) -> None:
        machine, mixture = self._machine, player.tape.mixtures[index]
        pager, table, used = machine.pager, machine.pager.tables[index], mixture.routing.used
        if self._substitute:
            self._watch.routed(await self._substitute(index, mixture, extent.tokens))
            return

        # A token's routing is part of its first product, which is then played again.
        player.play(
            extent, mixture.steps.start, max(mixture.products.start, mixture.steps.start + 1)
        )
        size_bytes = extent.tokens * used * CHOICE_WORDS * WORD_BYTES
        choices = await machine.device.read(
            [player.tape.view(mixture.choices)._replace(size_bytes=size_bytes)]
        )
        pager.round_trips += 1
        self._watch.routed(choices)
        experts = array("I", choices)[::CHOICE_WORDS]
        counts = Counter(experts)
        await pager.fetch(index, table.absent(counts))
        try:
            for wave in filter(None, table.waves(counts, used)):
                await pager.serve({index: wave})
                pager.publish_wave(index, wave)
                player.play(extent, mixture.products.start, mixture.products.stop)
        finally:
            pager.publish([index])
        table.record_chunk(counts, extent.tokens)
        pager.latest[index] = experts[-used:]
        player.play(extent, mixture.products.stop, mixture.steps.stop)
