"""Chooses the layout that makes the most of a GPU memory budget. No device here."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from webmoe.decode.program import Program
from webmoe.errors import WebmoeError
from webmoe.gpu.tuning import Tuning
from webmoe.layers.weights import Layout, Weights
from webmoe.models import architecture_of
from webmoe.weights.gguf import Header

DEFAULT_BUDGET_BYTES = 4 * 2**30
DEFAULT_CONTEXTS = (8192, 4096, 2048)
CHUNKS = (1024, 512, 256, 128, 64)
_STATE_SHARE = 1 / 6  # of the budget, that a default context may take


@dataclass(frozen=True)
class Wishes:
    budget_bytes: int | None  # None: `expert_slots` alone decides
    expert_slots: int | None = None
    context_tokens: int | None = None
    half_cache: bool = True


def default_budget(system_bytes: int | None) -> int:
    """WebGPU does not tell a GPU's memory, and a laptop's is often the system's."""
    return min(DEFAULT_BUDGET_BYTES, system_bytes // 2 if system_bytes else DEFAULT_BUDGET_BYTES)


def _capped(sizes: Iterable[int], limit: int) -> list[int]:
    """The sizes to try, largest first and each once: a try records a whole program."""
    return sorted({min(size, limit) for size in sizes}, reverse=True)


def _over_budget(program: Program, budget_bytes: int) -> WebmoeError:
    needed_gigabytes = math.ceil(program.gpu_bytes / 1e7) / 100  # up, so that it is enough
    slots = f" and {program.layout.expert_slots} expert slots a layer" if program.experts else ""
    budget = f"{budget_bytes // 10**7 / 100:.2f} GB"  # down, so that the two never read the same
    if budget_bytes < 1e7:  # so small a budget was probably meant in another unit
        budget = f"{budget_bytes:,} bytes"
    return WebmoeError(
        "does-not-fit",
        f"This model needs {needed_gigabytes:.2f} GB of GPU memory with a context of "
        f"{program.layout.context_tokens:,} tokens{slots}, and the budget is {budget}. Raise the "
        "budget, load the model with a shorter context, or choose a smaller model.",
    )


class Planner:
    def __init__(self, header: Header, tuning: Tuning) -> None:
        architecture_of(header)
        self._header = header
        self._blank = Layout(tuning, 0, 0, 0)
        settings = Weights(header, self._blank)
        self.trained_context = settings.count("context_length")
        self._used = settings.count("expert_used_count", 0, least=0)
        self._experts = settings.count("expert_count", 0, least=0)

    def plan(self, wishes: Wishes) -> Program:
        program = self.closest(wishes)
        if wishes.budget_bytes is not None and program.gpu_bytes > wishes.budget_bytes:
            raise _over_budget(program, wishes.budget_bytes)
        return program

    def closest(self, wishes: Wishes) -> Program:
        """The best program within the budget or, if there is none, the smallest."""
        budget = wishes.budget_bytes
        program = self.roomy(wishes)
        if budget is None or program.gpu_bytes <= budget:
            return program

        # Short of memory, a slot is worth more than the embedding table or a long chunk.
        fewest = wishes.expert_slots or self._used
        least = replace(program.layout, embedding_on_host=True, expert_slots=fewest)
        for chunk in _capped(CHUNKS[1:], least.chunk_tokens):
            program = Program(self._header, replace(least, chunk_tokens=chunk))
            if program.gpu_bytes <= budget:
                break
        shorter = [each for each in DEFAULT_CONTEXTS if each < least.context_tokens]
        if program.gpu_bytes > budget and shorter and not wishes.context_tokens:
            return self._closest_of(shorter, wishes)
        spare = (budget - program.gpu_bytes) // program.slot_bytes if program.pools else 0
        if wishes.expert_slots or spare <= 0:
            return program
        slots = min(fewest + spare, self._experts)
        return Program(self._header, replace(program.layout, expert_slots=slots))

    def _closest_of(self, contexts: list[int], wishes: Wishes) -> Program:
        """With the first of the contexts that fits, or else the last."""
        for context in contexts:
            program = self.closest(replace(wishes, context_tokens=context))
            if program.gpu_bytes <= (wishes.budget_bytes or 0):
                break
        return program

    def smallest(self, program: Program) -> Program:
        chunk = min(CHUNKS[-1], program.layout.chunk_tokens)
        least = replace(program.layout, embedding_on_host=True, expert_slots=self._used)
        return Program(self._header, replace(least, chunk_tokens=chunk))

    def roomy(self, wishes: Wishes) -> Program:
        """The program that ignores the budget, except in choosing a default context."""
        self._check(wishes)
        slots = min(wishes.expert_slots or self._experts, self._experts)
        layout = replace(self._blank, expert_slots=slots, half_cache=wishes.half_cache)
        limit = (wishes.budget_bytes or DEFAULT_BUDGET_BYTES) * _STATE_SHARE
        contexts = [wishes.context_tokens] if wishes.context_tokens else DEFAULT_CONTEXTS
        for context in _capped(contexts, self.trained_context):
            program = self._within_bindings(replace(layout, context_tokens=context))
            if sum(buffer.size_bytes for buffer in program.state_buffers) <= limit:
                break
        if not self._binds(program):
            raise WebmoeError(
                "does-not-fit",
                f"A context of {context:,} tokens needs a larger buffer than this GPU allows. "
                "Choose a shorter one.",
            )
        return program

    def _within_bindings(self, layout: Layout) -> Program:
        for chunk in _capped(CHUNKS, layout.context_tokens):
            program = Program(self._header, replace(layout, chunk_tokens=chunk))
            if self._binds(program):
                break
        return program

    def _binds(self, program: Program) -> bool:
        largest = max(buffer.allocated_bytes for buffer in program.buffers)
        return largest <= program.layout.tuning.binding_bytes

    def _check(self, wishes: Wishes) -> None:
        if (wishes.context_tokens or 0) > self.trained_context:
            raise WebmoeError(
                "bad-option",
                f"contextLength can be at most {self.trained_context:,} for this model.",
            )
        if wishes.expert_slots and wishes.expert_slots < self._used:
            raise WebmoeError(
                "bad-option",
                f"expertSlots must be at least {self._used}, the experts that one token uses.",
            )
