"""From logits to a committed token, and the buffers through which the host steers that."""

import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

from webmoe.gpu.buffers import WORD_BYTES, Buffer, View, ceil_div
from webmoe.gpu.kernels.mixture import LAYER_CHOICE_BYTES, TOKEN_CHOICES
from webmoe.gpu.tape import CURSOR, Tensor

# These mirror wgsl/parts/sampler.wgsl.
RULES = struct.Struct("<fI5fI2I4I8x16I")
STATUS = struct.Struct("<3I4x")
MAX_END_TOKENS = 16
TOP_LOGPROBS = 20
RECORDS = 64
_MAX_BLOCKS = 2048  # sample_cutoff.wgsl lists them in workgroup memory


class Status(NamedTuple):
    tripped: int
    halted: int
    position: int


@dataclass(frozen=True)
class Sampler:
    vocabulary: int
    context_tokens: int
    mixtures: int  # layers that route
    used: int

    @property
    def record_bytes(self) -> int:
        return WORD_BYTES * (2 + 2 * TOP_LOGPROBS + max(self.mixtures * self.used, 1))

    @property
    def report(self) -> Buffer:
        return Buffer("report", STATUS.size + RECORDS * self.record_bytes)

    @property
    def status(self) -> View:
        return View(self.report, 0, STATUS.size)

    @property
    def rules(self) -> Buffer:
        return Buffer("rules", RULES.size)

    @property
    def ids(self) -> Buffer:
        return Buffer("ids", (self.context_tokens + 1) * WORD_BYTES)

    @property
    def bias(self) -> Buffer:
        return Buffer("logit bias", self.vocabulary * WORD_BYTES)

    @property
    def history(self) -> Buffer:
        return Buffer("history", self.vocabulary * WORD_BYTES)

    @property
    def mask(self) -> Buffer:
        return Buffer("mask", ceil_div(self.vocabulary, 32) * WORD_BYTES)

    def records(self, position: int, count: int) -> list[View]:
        """The records of `count` passes from `position` on, which may wrap around."""
        first = position % RECORDS
        runs = [(first, min(count, RECORDS - first)), (0, first + count - RECORDS)]
        size = self.record_bytes
        return [View(self.report, STATUS.size + at * size, n * size) for at, n in runs if n > 0]

    def experts(self, record: memoryview) -> list[list[int]]:
        """Each mixture's choices, from a record."""
        ids = record.cast("I")[2 + 2 * TOP_LOGPROBS :].tolist()
        return [ids[index * self.used : (index + 1) * self.used] for index in range(self.mixtures)]

    def __call__(self, logits: Tensor) -> None:
        tape, threads = logits.tape, logits.tape.tuning.threads
        block = threads * ceil_div(self.vocabulary, threads * _MAX_BLOCKS)
        blocks = ceil_div(self.vocabulary, block)
        scores, cutoff = tape.tensor(self.vocabulary), tape.tensor(1)
        shared: dict[str, Any] = {
            "cursor": CURSOR,
            "rules": self.rules,
            "winners": tape.tensor(2 * blocks),
            "VOCABULARY": self.vocabulary,
            "BLOCK": block,
            "BLOCKS": blocks,
            "THREADS": threads,
            "CHOICES": self.mixtures * self.used,
            "RECORDS": RECORDS,
            "MAX_TOP_LOGPROBS": TOP_LOGPROBS,
        }
        drawing: dict[str, Any] = {"scores": scores, "cutoff": cutoff, **shared}
        tape.dispatch(
            "sample_scores",
            lambda _: (blocks, 1, 1),
            logits=logits,
            bias=self.bias,
            history=self.history,
            mask=self.mask,
            scores=scores,
            tripped=tape.tripped,
            **shared,
        )
        tape.dispatch("sample_cutoff", lambda extent: (int(extent.filters), 1, 1), **drawing)
        tape.dispatch("sample_draw", lambda extent: (blocks * extent.draws, 1, 1), **drawing)
        tape.dispatch(
            "logprobs",
            lambda extent: (int(extent.logprobs), 1, 1),
            logits=logits,
            report=self.report,
            **shared,
        )
        tape.dispatch(
            "commit",
            lambda _: (1, 1, 1),
            choices=TOKEN_CHOICES,
            ids=self.ids,
            history=self.history,
            report=self.report,
            USED=max(self.used, 1),
            LAYER_WORDS=LAYER_CHOICE_BYTES // WORD_BYTES,
            **shared,
        )
