"""Runs one request against the token loop, and wraps its choices in OpenAI's envelope."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from webmoe.api.options import OnProgress, Options
from webmoe.api.reply import Delta, Reply
from webmoe.decode.job import Constraint, Job, Report, TokenSource
from webmoe.decode.turns import Turn
from webmoe.errors import WebmoeError
from webmoe.text.load import Text

type Json = dict[str, Any]


class Endpoint:
    def __init__(self, text: Text, tokens: TokenSource, model_name: str) -> None:
        self.text = text
        self.tokens = tokens
        self.model_name = model_name


class Generation(ABC):
    id_prefix: str
    whole_object: str
    chunk_object: str

    def __init__(self, endpoint: Endpoint, prompt: Sequence[int], options: Options) -> None:
        context = endpoint.tokens.context_tokens
        if len(prompt) >= context:
            raise WebmoeError(
                "context-full",
                f"The prompt has {len(prompt):,} tokens, which leaves no room to answer in a "
                f"context of {context:,}. Shorten it, or load the model with a longer context.",
            )
        self.text = endpoint.text
        self.options = options
        self.tokens = endpoint.tokens
        self._prompt = prompt
        self._reports: list[Report] = []
        self._completion_tokens = 0
        self._started = time.perf_counter()
        self._first_token = self._started
        self._envelope = {
            "id": f"{self.id_prefix}-{os.urandom(12).hex()}",
            "created": int(time.time()),
            "model": endpoint.model_name,
        }

    @abstractmethod
    def new_reply(self) -> Reply: ...

    async def new_constraint(self) -> Constraint | None:
        return None

    @abstractmethod
    def choice(self, delta: Delta, *, first: bool) -> Json:
        """A choice's own fields. Without streaming, `delta` is the whole of it."""

    async def run(self, on_progress: OnProgress | None) -> Any:
        if self.options.stream:
            return self._chunks(on_progress)
        async with self.tokens.turn() as turn:
            choices = [
                self._choice(index, await self._whole(index, turn, on_progress), first=True)
                for index in range(self.options.choices)
            ]
        response = {**self._envelope, "object": self.whole_object, "choices": choices}
        return {**response, "usage": self._usage(), **self._reports[0].extras}

    async def _whole(self, index: int, turn: Turn, on_progress: OnProgress | None) -> Delta:
        deltas = [delta async for delta in self._deltas(index, turn, on_progress)]
        return Delta(
            [token for delta in deltas for token in delta.tokens],
            "".join(delta.content for delta in deltas),
            "".join(delta.reasoning_content for delta in deltas),
            [call for delta in deltas for call in delta.calls],
            deltas[-1].finish_reason,
        )

    async def _chunks(self, on_progress: OnProgress | None) -> AsyncGenerator[Json]:
        envelope: Json = {**self._envelope, "object": self.chunk_object}
        if self.options.include_usage:
            envelope["usage"] = None
        async with self.tokens.turn() as turn:
            for index in range(self.options.choices):
                first = True
                async with aclosing(self._deltas(index, turn, on_progress)) as deltas:
                    async for delta in deltas:
                        chunk = {**envelope, "choices": [self._choice(index, delta, first=first)]}
                        if delta.finish_reason and not self.options.include_usage:
                            chunk |= self._reports[0].extras
                        first = False
                        yield chunk
        if self.options.include_usage:
            yield {**envelope, "choices": [], "usage": self._usage(), **self._reports[0].extras}

    def _choice(self, index: int, delta: Delta, *, first: bool) -> Json:
        return {
            "index": index,
            **self.choice(delta, first=first),
            "token_ids": [token.id for token in delta.tokens],
            "finish_reason": delta.finish_reason,
        }

    async def _deltas(
        self, index: int, turn: Turn, on_progress: OnProgress | None
    ) -> AsyncGenerator[Delta]:
        def on_prefill(done: int, total: int) -> None:
            if on_progress:
                on_progress({"phase": "prefill", "loaded": done, "total": total})

        await turn.resume()
        options = self.options
        job = Job(
            prompt=self._prompt,
            max_tokens=min(options.max_tokens, self.tokens.context_tokens - len(self._prompt)),
            end_tokens=frozenset() if options.ignore_eos else self.text.vocabulary.end_tokens,
            sampling=replace(options.sampling, seed=_seed_of_choice(options.sampling.seed, index)),
            constraint=await self.new_constraint(),
            on_prefill=on_prefill if on_progress else None,
            execution=options.execution,
        )
        reply, report, turn_ended = self.new_reply(), Report(), False
        self._reports.append(report)
        last = Delta()
        async with aclosing(self.tokens.generate(job, report, turn)) as batches:
            async for batch in batches:
                if not batch:
                    continue
                if not self._completion_tokens:
                    self._first_token = time.perf_counter()
                delta = reply.feed(batch)
                self._completion_tokens += len(delta.tokens)
                turn_ended = batch[-1].id in job.end_tokens
                if reply.stopped or turn_ended:
                    last = delta  # free the token loop before waiting for whoever reads this
                    if reply.stopped:
                        break
                else:
                    yield delta
        if index + 1 < options.choices:
            turn.pause()
        else:
            turn.end()
        if last.tokens:
            yield last
        yield reply.finish(turn_ended=turn_ended)

    def _usage(self) -> Json:
        prompt, completion = len(self._prompt), self._completion_tokens
        cached = self._reports[0].cached_tokens
        waited = self._first_token - self._started
        decoded = time.perf_counter() - self._first_token
        return {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "total_tokens": prompt + completion,
            "prompt_tokens_details": {"cached_tokens": cached},
            "extra": {  # WebLLM's
                "e2e_latency_s": waited + decoded,
                "time_to_first_token_s": waited,
                "time_per_output_token_s": decoded / max(1, completion - 1),
                "prefill_tokens_per_s": (prompt - cached) / waited if waited else 0,
                "decode_tokens_per_s": max(0, completion - 1) / decoded if decoded else 0,
            },
        }


def _seed_of_choice(seed: int, index: int) -> int:
    """A long stride, so that the second choice of one seed is not the first of the next."""
    return (seed + index * 0x85EBCA6B) % 2**32
