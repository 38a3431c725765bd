"""What the token loop is asked for, and what it gives back. No text and no device here."""

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from webmoe.decode.turns import Turn

MAX_TOP_LOGPROBS = 20


@dataclass(frozen=True)
class Sampling:
    """Applied in this order: bias, penalties, mask, temperature, top-k, top-p, min-p."""

    temperature: float = 1.0  # 0 picks the largest logit
    top_k: int = 0  # 0 keeps all
    top_p: float = 1.0
    min_p: float = 0.0
    repetition_penalty: float = 1.0  # on prompt and output, as in transformers
    presence_penalty: float = 0.0  # on output only, as in OpenAI's API
    frequency_penalty: float = 0.0
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    seed: int = 0
    top_logprobs: int | None = None  # None: no log-probabilities at all


class Constraint(Protocol):
    """Limits which tokens may come next."""

    def mask(self) -> bytes | None:
        """Bit `id % 8` of byte `id // 8` is set where token `id` is allowed; None allows all."""

    def accept(self, token_id: int) -> None: ...


@dataclass(frozen=True)
class Job:
    prompt: Sequence[int]
    max_tokens: int
    end_tokens: frozenset[int] = frozenset()
    sampling: Sampling = field(default_factory=Sampling)
    constraint: Constraint | None = None
    on_prefill: Callable[[int, int], None] | None = None  # (tokens done, tokens in the prompt)
    # A request's `plan`, `probes`, `return_logits` and `return_routing`, as given.
    # The token loop validates them.
    execution: Mapping[str, Any] = field(default_factory=dict)


class Token(NamedTuple):
    id: int
    logprob: float | None = None  # under the model's own distribution, before any sampling rule
    top_logprobs: tuple[tuple[int, float], ...] = ()


@dataclass
class Report:
    """Filled in while a job runs."""

    cached_tokens: int = 0  # the part of the prompt that was already in the KV cache
    extras: dict[str, Any] = field(default_factory=dict)  # what `Job.execution` asked to see


class TokenSource(Protocol):
    context_tokens: int
    vocabulary_size: int

    def turn(self) -> AbstractAsyncContextManager[Turn]:
        """Sole use of the source. Callers get it in the order they ask."""

    def generate(self, job: Job, report: Report, turn: Turn) -> AsyncGenerator[list[Token]]:
        """Yield batches of tokens until an end token (included) or `max_tokens`.

        Closing the generator, or cancelling the task that reads it, stops the job and leaves the
        source ready for the next one.
        """
