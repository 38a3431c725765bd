"""A request that reuses the state of earlier ones answers as a cold engine does."""

import asyncio
from contextlib import aclosing
from random import Random

from checks.engines import (
    answer_of,
    cancelled,
    complete,
    forget,
    lay_out,
    oracle,
    random_ids,
    shared,
    tokens_of,
)
from webmoe.decode.attempt import SNAPSHOT_MARGIN_TOKENS
from webmoe.decode.job import Job, Report, Sampling

CHUNK_TOKENS = 16  # so that a window's ring wraps within a few turns
QUEUED = {"batch_tokens": 2, "ring_size": 3}  # passes are in flight whenever a reply ends


class Chat:
    """Keeps what each request gave, to be compared with a cold run."""

    def __init__(self, engine):
        self._source, self._engine, self._asked = engine.completions.tokens, engine, []

    async def _run(self, prompt, count, ends=(), leave_after=None, plan=QUEUED):
        sampling, report, tokens = Sampling(temperature=0, top_logprobs=0), Report(), []
        job = Job(prompt, count, frozenset(ends), sampling, execution={"plan": plan})
        async with (
            self._source.turn() as turn,
            aclosing(self._source.generate(job, report, turn)) as batches,
        ):
            async for batch in batches:
                tokens += batch
                if leave_after and len(tokens) >= leave_after:
                    break
        return tokens, report.cached_tokens

    async def ask(self, prompt, count=4, **ending):
        tokens, cached = await self._run(prompt, count, **ending)
        self._asked.append((prompt, tokens))
        return [token.id for token in tokens], cached

    async def compare_with_cold(self):
        for turn, (prompt, warm) in enumerate(self._asked):
            forget(self._engine)
            cold, cached = await self._run(prompt, len(warm))
            assert cached == 0 and [t.id for t in warm] == [t.id for t in cold], turn
            assert max(abs(a.logprob - b.logprob) for a, b in zip(warm, cold, strict=True)) < 1e-3


async def _chat(name):
    """In f32, where a token that was decoded and one that was prefilled differ only by rounding."""
    engine = await shared(name)
    await engine.activate_fallback()
    await lay_out(engine, chunk_tokens=CHUNK_TOKENS)
    return engine, Chat(engine)


async def turns(name, state):
    """`state` is the most fleeting kind that the model has: "full", "ring" or "recurrent"."""
    (_, chat), random = await _chat(name), Random(1)
    margin = SNAPSHOT_MARGIN_TOKENS if state == "recurrent" else 0

    first = random_ids(random, 30)
    reply, cached = await chat.ask(first)
    assert cached == 0
    second = first + reply + random_ids(random, 18)
    reply, cached = await chat.ask(second, 20)
    assert cached == len(first) + 3, "a follow-up"
    assert await chat.ask(second) == (reply[:4], len(second) - 1 - margin), "a regeneration"
    edited = second[:-5] + random_ids(random, 5)
    reply, cached = await chat.ask(edited, 10)
    assert cached == len(second) - (1 + margin if margin else 5), "an edit near the end"

    last = next(at for at in range(2, 10) if reply[at] not in reply[:at])
    ended, _ = await chat.ask(edited, 20, ends=[reply[last]])
    assert ended == reply[: last + 1]
    third = edited + ended + random_ids(random, 14)
    stopped, cached = await chat.ask(third, 40, leave_after=3)
    assert cached == len(edited) + last, "a follow-up to an end token"
    _, cached = await chat.ask(third + stopped + random_ids(random, 2))
    assert cached >= len(third) - 1 - margin, "a follow-up to a stop"
    _, cached = await chat.ask(first[:9] + random_ids(random, 3))
    assert cached == (9 if state == "full" else 0), "an edit near the start"
    await chat.compare_with_cold()


async def wandering(name, seed, software_steps):
    """Random edits, stops and cancellations, on an engine that pages."""
    (engine, chat), random = await _chat(name), Random(seed)
    await lay_out(engine, expert_slots=engine.info["experts"] - 1)
    text, reused = random_ids(random, 35), 0
    for _ in range(software_steps if (await engine.stats())["gpu"]["software"] else 60):
        back = random.choice([0, 0, 1, 5, CHUNK_TOKENS, CHUNK_TOKENS + 3, 30])
        text = text[: min(max(len(text) - back, 1), 70)] + random_ids(random, random.randrange(9))
        plan = QUEUED | {"pass_layers": random.choice([1, 30])}
        if random.random() < 0.3:
            await cancelled(
                tokens_of(engine, text + text[:20], 20, plan=plan), random.randrange(25)
            )
        plan["stop_check"] = random.choice(["token", "batch"])
        ending = random.choice([{}, {"leave_after": 2}, {"ends": random_ids(random, 150)}])
        reply, cached = await chat.ask(text, 8, plan=plan, **ending)
        text, reused = text + reply, reused + cached
    assert reused
    await chat.compare_with_cold()


async def at_once(name):
    """A stop with a request right behind it, and requests that overlap: right, and in order."""
    engine, (prompt, tokens) = await shared(name), await oracle(name)
    prompts = [prompt, prompt[:20], [*prompt[:30], 5]]
    alone = [await answer_of(engine, each, len(tokens)) for each in prompts]
    assert alone[0][0] == tokens

    stream = await complete(engine, prompt[::-1], 100, stream=True, plan=QUEUED)
    await anext(stream)
    order = []

    async def ask(index):
        answer = await answer_of(engine, prompts[index], len(tokens))
        order.append(index)
        return answer

    *together, _ = await asyncio.gather(*map(ask, range(3)), stream.aclose())
    assert together == alone and order == [0, 1, 2]

    # A stream that nobody reads lets the next request pass, and can still be read to its end.
    unread = await complete(engine, prompt, len(tokens), stream=True)
    chunks = [await anext(unread)]
    assert await answer_of(engine, prompts[1], len(tokens)) == alone[1]
    chunks += [chunk async for chunk in unread]
    assert [token for chunk in chunks for token in chunk["choices"][0]["token_ids"]] == tokens
