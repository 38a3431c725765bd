"""Decoding without waiting: passes are queued ahead, and come back through a ring of readbacks.

A pass that misses an expert halts the GPU's commits, until replay.py has mended that.
"""

import time
from collections import deque
from collections.abc import AsyncGenerator
from typing import Any, NamedTuple

from webmoe.decode.guard import Tripped
from webmoe.decode.job import Token
from webmoe.decode.machine import Machine
from webmoe.decode.plan import Plan
from webmoe.decode.replay import Replay
from webmoe.decode.rules import Rules
from webmoe.gpu.kernels.sampling import RECORDS, STATUS, Status

_TRIAL_SECONDS = 0.001
_SLOW_TOKEN_SECONDS = 0.2  # past this, queueing ahead gains nothing and delays Stop


class Flight(NamedTuple):
    """Queued passes, and the readback that will tell how they went."""

    reading: Any
    passes: int
    launched: float


class Flights:
    def __init__(self, machine: Machine, plan: Plan, rules: Rules, guard_bits: int) -> None:
        self._machine = machine
        self._plan = plan
        self._rules = rules
        self._guard_bits = guard_bits
        self._mixtures = machine.program.token_tape.mixtures
        self._replay = Replay(machine)
        self._flights: deque[Flight] = deque()
        self._landed = 0.0
        self._tried = False
        self._end = 0  # the position that `run` stops at

    async def run(
        self, token: int, count: int, end_tokens: frozenset[int]
    ) -> AsyncGenerator[list[Token]]:
        """Feeds `token` after the prefix, and yields up to `count` more."""
        machine, prefix = self._machine, self._machine.prefix
        self._end = len(prefix.tokens) + count
        self._flights.clear()
        self._replay.begin()
        if not (self._tried or machine.pager.complete or self._plan.pass_layers):
            await self._try_out()
        machine.place_cursor(1, self._guard_bits)
        first = True
        while len(prefix.tokens) < self._end:
            paged = not machine.pager.complete
            if not self._launch(first):
                await self._look_ahead()
                continue
            first = False

            status, records, choices = await self._land(paged)
            records = records[: status.position - len(prefix.tokens)]
            tokens = self._commit(token, records)
            ended = next((at for at, each in enumerate(tokens) if each.id in end_tokens), None)
            if status.halted:
                self._flights.clear()
            if not self._flights:
                prefix.settle()
            if paged and not status.halted and ended is None and self._ring_size() > 1:
                self._launch()  # the GPU works while the host deals with the text
            self._count(records, paged)
            if ended is not None:
                yield tokens[: ended + 1]
                return
            if tokens:
                token = tokens[-1].id
                yield tokens
            if status.halted:
                await self._recover(status, choices)

    def _reach(self) -> int | None:
        """How many mixtures may run before the host looks. None: any number."""
        if self._plan.pass_layers or self._machine.pager.complete:
            return self._plan.pass_layers
        return self._machine.pace.pass_layers(self._replay.promising)

    async def _try_out(self) -> None:
        """Times a round trip and a layer. Real passes cannot tell them apart from the uploads."""
        machine, position = self._machine, len(self._machine.prefix.tokens)
        self._tried = True
        machine.place_cursor(1, self._guard_bits)
        machine.prefix.will_write(position + 1)

        async def seconds_until(step: int) -> float:
            started = time.perf_counter()
            self._play(position, 0, step, idle=True)
            await machine.read_status()
            return time.perf_counter() - started

        empty, seconds, layers = min(await seconds_until(0), await seconds_until(0)), 0.0, 0
        while seconds < 3 * empty + _TRIAL_SECONDS and layers < len(self._mixtures):
            layers = min(4 * layers or 1, len(self._mixtures))
            seconds = await seconds_until(self._mixtures[layers - 1].steps.stop)
        machine.pace.saw_trial(layers, seconds, empty)

    def _ring_size(self) -> int:
        plan = self._plan
        slow = self._machine.pace.token_seconds > _SLOW_TOKEN_SECONDS and not plan.batch_tokens
        return plan.ring_size if plan.multi_token and not slow else 1

    def _launch(self, first: bool = False) -> bool:
        """Fills the ring. False if the host must look before the pass at hand ends.

        The first token flies alone, to be early.
        """
        machine, plan, reach = self._machine, self._plan, self._reach()
        if reach and not self._flights and self._replay.mixture + reach < len(self._mixtures):
            return False
        position, end, ring = len(machine.prefix.tokens), self._end, self._ring_size()
        batch = plan.batch_tokens or (machine.pace.batch_tokens() if plan.multi_token else 1)
        if reach:
            ahead = max(reach // max(len(self._mixtures), 1), 1)
            end = min(end, position + ahead)
            # In two flights, so that a miss in the first is known without waiting for the second.
            batch = plan.batch_tokens or min(batch, max(ahead // 2, 1))
        if not machine.pager.complete:
            # Behind a refused pass the others repeat it, and must round as it does.
            end = min(end, self._rules.extent(position).keys)
        position += sum(flight.passes for flight in self._flights)

        while position < end and len(self._flights) < ring:
            alone = first and not self._flights
            passes = min(1 if alone else batch * plan.readback_interval, RECORDS, end - position)
            machine.prefix.will_write(position + passes)
            launched = time.perf_counter()
            for index in range(passes):
                idle = not (index or self._flights)
                self._play(position + index, self._replay.step if idle else 0, None, idle)
                if (index + 1) % batch == 0:
                    machine.device.queue.submit()
            sampler = machine.program.sampler
            views = [sampler.status, *sampler.records(position, passes)]
            reading = machine.device.start_read(
                views + ([] if machine.pager.complete else [self._replay.choices])
            )
            self._flights.append(Flight(reading, passes, launched))
            position += passes
        return True

    def _play(self, position: int, start: int, stop: int | None, idle: bool) -> None:
        player = self._machine.token
        extent = self._rules.extent(position)
        if not self._plan.command_batching:
            player.play_in_layers(extent, start, stop)
        elif idle:
            player.play_eagerly(extent, start, stop)
        else:
            player.play(extent, start, stop)

    async def _land(self, paged: bool) -> tuple[Status, list[memoryview], memoryview]:
        machine, flight = self._machine, self._flights.popleft()
        if paged or not self._flights or not self._landed:
            machine.device.hurry(flight.reading)
        content = memoryview(await machine.device.finish_read(flight.reading))
        now = time.perf_counter()
        if not self._replay.step:  # whole passes only
            machine.pace.saw_tokens(flight.passes, now - max(flight.launched, self._landed))
        machine.pager.round_trips += 1
        self._landed = now
        size = machine.program.sampler.record_bytes
        records = [
            content[at : at + size]
            for at in range(STATUS.size, STATUS.size + flight.passes * size, size)
        ]
        return (
            Status(*STATUS.unpack_from(content)),
            records,
            content[STATUS.size + flight.passes * size :],
        )

    def _commit(self, token: int, records: list[memoryview]) -> list[Token]:
        if not records:
            return []
        tokens = [self._rules.token(record) for record in records]
        self._machine.prefix.commit([token, *(each.id for each in tokens[:-1])], len(tokens))
        self._replay.commit(len(records))
        return tokens

    def _count(self, records: list[memoryview], paged: bool) -> None:
        pager, sampler = self._machine.pager, self._machine.program.sampler
        # With nothing to evict, only the last token's choices are of interest: for the expert map.
        counted = records if paged else records[-1:]
        pager.count_hits((len(records) - len(counted)) * sampler.mixtures * sampler.used)
        for record in counted:
            pager.record(sampler.experts(record))

    async def _look_ahead(self) -> None:
        """Plays the next few mixtures of the pass at hand, and sees whether any missed."""
        machine, replay = self._machine, self._replay
        position, stop = len(machine.prefix.tokens), replay.mixture + (self._reach() or 0)
        machine.prefix.will_write(position + 1)
        self._play(position, replay.step, self._mixtures[stop - 1].steps.stop, idle=True)
        content = memoryview(
            await machine.device.read([machine.program.sampler.status, replay.choices])
        )
        machine.pager.round_trips += 1
        if wanted := replay.misses(content[STATUS.size :], stop):
            await self._resume(Status(*STATUS.unpack_from(content)), wanted)
        else:
            replay.advance(stop)

    async def _recover(self, status: Status, choices: memoryview) -> None:
        wanted = self._replay.misses(choices, len(self._mixtures)) if choices else {}
        if not wanted:
            raise Tripped
        await self._resume(status, wanted)

    async def _resume(self, status: Status, wanted: dict[int, list[int]]) -> None:
        self._machine.place_cursor(1, self._guard_bits)
        self._replay.fault(wanted, bool(status.tripped))
        extent = self._rules.extent(len(self._machine.prefix.tokens))
        await self._replay.load(
            wanted, extent, self._launch, plays_early=self._plan.command_batching
        )
