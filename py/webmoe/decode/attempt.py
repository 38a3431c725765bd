"""One run of a job on the installed program: the prompt, then the tokens."""

import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from webmoe.decode.flights import Flights
from webmoe.decode.guard import Tripped, guard_bits
from webmoe.decode.job import Job, Token
from webmoe.decode.machine import Machine
from webmoe.decode.plan import Plan
from webmoe.decode.rules import Rules
from webmoe.decode.walk import Substitute, Walk
from webmoe.decode.watch import Watch
from webmoe.gpu.kernels.sampling import STATUS, Status
from webmoe.gpu.tape import Extent, Probe

# A template's last few tokens, which open the reply, often differ once that reply is history.
SNAPSHOT_MARGIN_TOKENS = 12


class Attempt:
    def __init__(
        self, machine: Machine, job: Job, plan: Plan, watch: Watch, substitute: Substitute | None
    ) -> None:
        self._machine = machine
        self._job = job
        self._plan = plan
        self._watch = watch
        self._rules = Rules(machine, job, plan)
        self._walk = Walk(machine, watch, substitute)
        self._walks = watch.active or substitute is not None
        self._guard_bits = guard_bits(plan, machine.program.layout.half_cache)

    def rewind(self, sequence: Sequence[int]) -> int:
        """Gives how many of its tokens the GPU still holds. A watch must see them all computed."""
        self._machine.rewind(sequence[:1] if self._watch.active else sequence, self._guard_bits)
        return len(self._machine.prefix.tokens)

    async def prefill(self, sequence: Sequence[int]) -> None:
        """Takes in all of `sequence` that the prefix lacks, but its last token."""
        machine, taken = self._machine, self._machine.prefix.tokens
        machine.write_ids(sequence[len(taken) :], len(taken))
        end = len(sequence) - 1
        margin = SNAPSHOT_MARGIN_TOKENS if machine.program.rewind_tokens == 0 else 0
        snapshot_at = max(end - margin, len(taken))
        await self._take_in(sequence, snapshot_at)
        machine.take_snapshot()
        await self._take_in(sequence, end)

    async def _take_in(self, sequence: Sequence[int], end: int) -> None:
        machine, tiled = self._machine, self._plan.kernel_path == "tiled"
        while (start := len(machine.prefix.tokens)) < end:
            if self._job.on_prefill:
                self._job.on_prefill(start, len(sequence))
            most = self._plan.chunk_tokens or machine.pace.chunk_tokens()
            size = min(most, machine.program.layout.chunk_tokens, end - start) if tiled else 1
            chunk = sequence[start : start + size]
            started = time.perf_counter()
            await self._begin_pass(chunk)
            if tiled:
                await self._walk.run(machine.chunk, Extent(size), len(machine.chunk.tape))
            else:
                await self._walk.run(
                    machine.token, self._rules.extent(start), machine.program.head_steps.start
                )
            for row in range(size):
                await self._watch_logits(start + row, row if tiled else None)
            if (await machine.read_status()).tripped:
                raise Tripped
            if size == most:
                machine.pace.saw_chunk(size, time.perf_counter() - started)
            self._commit_pass(chunk)

    async def _begin_pass(self, tokens: Sequence[int]) -> None:
        machine = self._machine
        await machine.supply_embeddings(tokens)
        machine.place_cursor(len(tokens), self._guard_bits)
        machine.prefix.will_write(len(machine.prefix.tokens) + len(tokens))

    def _commit_pass(self, tokens: Sequence[int]) -> None:
        self._machine.prefix.commit(tokens, 1)
        self._watch.commit()

    async def _watch_logits(self, position: int, chunk_row: int | None) -> None:
        """Prefill needs no logits, so the head runs only for the tokens that are watched."""
        machine, program = self._machine, self._machine.program
        if not self._watch.wants("logits", None, position, 1):
            return
        if chunk_row is not None:
            hidden = program.token_tape.view(program.token_hidden).buffer
            machine.device.copy(program.chunk_tape.rows(program.chunk_hidden, chunk_row, 1), hidden)
        machine.token.play(Extent(), program.head_steps.start, program.head_steps.stop)
        await self._watch.sample(Probe(0, "logits", None, program.logits, None), position, 1)

    async def decode(self, output: Sequence[int], count: int) -> AsyncGenerator[list[Token]]:
        """Yields up to `count` tokens to follow the prompt and the `output` so far."""
        machine, job, rules = self._machine, self._job, self._rules
        token = (output or job.prompt)[-1]
        rules.install(job.prompt, output)
        flights = Flights(machine, self._plan, rules, self._guard_bits)
        # The host must see each token to make the next one's mask, or to find its embedding.
        singly = self._walks or job.constraint or machine.program.model.embedding.on_host
        for _ in range(count if singly else 1):
            if job.constraint:
                rules.restrict(job.constraint.mask())
            if self._walks:
                batches = self._walk_token(token)
            else:
                await machine.supply_embeddings([token])
                batches = flights.run(token, 1 if singly else count, job.end_tokens)
            async with aclosing(batches):
                async for tokens in batches:
                    token = tokens[-1].id
                    if job.constraint:
                        job.constraint.accept(token)
                    yield tokens
            if token in job.end_tokens:
                return

    async def _walk_token(self, token: int) -> AsyncGenerator[list[Token]]:
        machine, program = self._machine, self._machine.program
        position = len(machine.prefix.tokens)
        extent = self._rules.extent(position)
        await self._begin_pass([token])
        await self._walk.run(machine.token, extent, len(program.token_tape))
        views = [program.sampler.status, *program.sampler.records(position, 1)]
        content = memoryview(await machine.device.read(views))
        if Status(*STATUS.unpack_from(content)).tripped:
            raise Tripped
        self._commit_pass([token])
        yield [self._rules.token(content[STATUS.size :])]
