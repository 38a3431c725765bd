"""The token loop's outer shell: one job at a time, on a machine that is mended when it must be."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace

from webmoe.decode.attempt import Attempt
from webmoe.decode.cpu_experts import CpuExperts
from webmoe.decode.guard import Fallback, Tripped
from webmoe.decode.job import Job, Report, Token
from webmoe.decode.machine import Machine
from webmoe.decode.memory import Planner, Wishes
from webmoe.decode.plan import resolve
from webmoe.decode.turns import Turn, Turns
from webmoe.decode.watch import Watch
from webmoe.errors import WebmoeError, unloaded
from webmoe.experts.notes import save_heat
from webmoe.gpu.device import Device

_SHRINK = 0.75  # of the memory, after an allocation fails
_DEVICE_LOSSES = 2  # that one job survives


class Generator:
    """A `TokenSource`."""

    def __init__(self, machine: Machine, planner: Planner, wishes: Wishes) -> None:
        self.machine = machine
        self.context_tokens = machine.program.layout.context_tokens
        self.vocabulary_size = machine.program.vocabulary
        self.wishes = replace(wishes, context_tokens=self.context_tokens)
        self.fallback = Fallback()
        self.cpu_experts = CpuExperts(machine)
        self.fills_slots = True  # whether free slots take in experts as they reach the disk
        self.device_losses = 0
        self._planner = planner
        self._program = machine.program  # what the wishes call for, installed or not
        self._turns = Turns()
        self._closed = False

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Turn]:
        """Sole use of the machine."""
        async with self._turns.take() as turn:
            self.check_open()
            try:
                yield turn
            except Exception:
                self.check_open()  # unloading takes the buffers from under any step
                raise

    def check_open(self) -> None:
        if self._closed:
            raise unloaded()

    def close(self) -> None:
        self._closed = True
        self.machine.device.close()

    async def arrange(self, on_bytes: Callable[[int, int], None] | None = None) -> None:
        """Brings the machine in line with the wishes and the fallback."""
        machine = self.machine
        if self.wishes.half_cache == self.fallback.active:
            self._change_precision()
        if self._installed and self.fills_slots:
            await machine.pager.fill(on_bytes)
        while not self._installed:
            try:
                await machine.install(self._program, self.fills_slots, on_bytes)
            except WebmoeError as error:
                if error.code != "out-of-memory" or not self._shrink():
                    raise

    @property
    def _installed(self) -> bool:
        return self.machine.ready and self._program is self.machine.program

    async def rearrange(self) -> None:
        """`arrange` between jobs, when the device may have been lost unnoticed."""
        try:
            await self.arrange()
            await self.machine.device.read([])  # with nothing to arrange, only this shows a loss
        except Exception as error:
            await self._replace_device(error)
            await self.arrange()

    def adopt(self, wishes: Wishes) -> None:
        """For the next `arrange`. Wishes that do not fit are refused, and change nothing."""
        wishes = replace(wishes, half_cache=not self.fallback.active)
        try:
            self._program, self.wishes = self._planner.plan(wishes), wishes
        except WebmoeError as error:
            if wishes.half_cache:
                raise
            raise WebmoeError(error.code, f"The f32 fallback does not fit. {error}") from error

    def _change_precision(self) -> None:
        try:
            self.adopt(self.wishes)
        except WebmoeError:
            self.fallback.reset()  # or no later request could run either
            raise

    def _shrink(self) -> bool:
        """Lowers the budget. False if the model can do with no less."""
        failed_bytes = self._program.gpu_bytes
        less = replace(self.wishes, budget_bytes=int(failed_bytes * _SHRINK), expert_slots=None)
        smaller = self._planner.closest(less)
        if smaller.gpu_bytes >= failed_bytes:
            return False
        self._program, self.wishes = smaller, replace(less, budget_bytes=smaller.gpu_bytes)
        return True

    async def generate(self, job: Job, report: Report, turn: Turn) -> AsyncGenerator[list[Token]]:
        plan = resolve(job.execution.get("plan"))
        limit = min(job.max_tokens, plan.max_tokens or job.max_tokens)
        machine, output, losses = self.machine, list[int](), 0
        watch = Watch(machine, job.execution, len(job.prompt) + limit)
        substitute = self.cpu_experts.compute if plan.routing == "cpu" else None
        singly = replace(plan, multi_token=False, batch_tokens=None, readback_interval=1)
        try:
            while len(output) < limit and not (output and output[-1] in job.end_tokens):
                try:
                    await self.arrange()
                    await watch.begin()
                    sequence = [*job.prompt, *output]
                    # A batch would spend a limited fallback on tokens past a stop string.
                    paced = singly if self.fallback.tokens_left else plan
                    attempt = Attempt(machine, job, paced, watch, substitute)
                    kept = attempt.rewind(sequence)
                    if not output:
                        report.cached_tokens = kept
                    await attempt.prefill(sequence)
                    count = min(limit - len(output), self.fallback.tokens_left or limit)
                    async with aclosing(attempt.decode(output, count)) as batches:
                        async for tokens in batches:
                            output += [token.id for token in tokens]
                            self.fallback.spend(len(tokens))
                            turn.pause()
                            yield tokens
                            if not await turn.resume():
                                break
                except Tripped:
                    self._fall_back()
                except Exception as error:
                    if (losses := losses + 1) > _DEVICE_LOSSES:
                        raise
                    await self._replace_device(error)
        finally:
            report.extras = watch.extras()
            if not machine.pager.complete and not self._closed:
                await save_heat(machine.store, machine.pager.tables)

    def _fall_back(self) -> None:
        if not self.machine.program.layout.half_cache:
            raise WebmoeError(
                "not-finite",
                "The model computed NaN or infinity even in f32, so its file is probably damaged. "
                "Download or convert it again.",
            )
        self.fallback.trip()

    async def _replace_device(self, error: Exception) -> None:
        """Raises `error` again, unless the loss of the device explains it."""
        if self._closed or not await self.machine.is_lost():
            raise error
        self.machine.move_to(await Device.open(await self.machine.device.adapter.renewed()))
        self.device_losses += 1
        if self._closed:
            self.machine.device.close()
            raise error
