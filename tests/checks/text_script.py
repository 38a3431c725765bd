"""Token sources that stand in for a model, under CPython and Pyodide alike."""

import asyncio
import random

from webmoe.decode.job import Token
from webmoe.decode.turns import Turns
from webmoe.weights.gguf import read_part


async def metadata_of(content):
    async def read(offset, size):
        return content[offset:]

    return (await read_part(read, "test.gguf", None)).metadata


class Scripted:
    """Answers each job with the next list of ids, and keeps to the token loop's contract."""

    def __init__(self, text, *scripts, batch=1, context_tokens=4096):
        self.context_tokens = context_tokens
        self.vocabulary_size = len(text.vocabulary) + 11  # output heads are padded
        self.jobs = []
        self.running = 0
        self._scripts = iter(scripts)
        self._batch = batch
        self.turn = Turns().take

    def ids(self, job):
        return next(self._scripts)

    async def generate(self, job, report, turn):
        self.jobs.append(job)
        self.running += 1
        try:
            report.cached_tokens = len(job.prompt) // 2
            report.extras.update(dict.fromkeys(job.execution, "seen"))
            if job.on_prefill:
                job.on_prefill(len(job.prompt), len(job.prompt))
            batch = []
            for count, token in enumerate(self.ids(job), 1):
                top = ((token, -0.25), (token + 1, -2.0))[: job.sampling.top_logprobs or 0]
                batch.append(Token(token, -0.25, top))
                last = count == job.max_tokens or token in job.end_tokens
                if last or len(batch) == self._batch:
                    yield batch
                    batch = []
                    await asyncio.sleep(0)
                if last:
                    return
            raise AssertionError("the script ran out before the job did")
        finally:
            self.running -= 1


class Babbler(Scripted):
    """Picks at random among the tokens that the mask allows: a model that wants nothing."""

    def __init__(self, text, **options):
        super().__init__(text, **options)
        vocabulary = text.vocabulary
        # Left to chance among all tokens, strings and lists would hardly ever close.
        self._habit = text.tokenize("\n</parameter>")
        self._closers = [*vocabulary.special.values()] + [
            token
            for token in range(len(vocabulary))
            if vocabulary.bytes_of(token)[:1] in (b'"', b"]", b"}", b")", b",", b"<", b"\\", b"/")
        ]

    def ids(self, job):
        chance, habit = random.Random(job.sampling.seed), []
        while True:
            mask = job.constraint.mask()
            assert len(mask) == -(-self.vocabulary_size // 8)
            pool = self._closers if chance.random() < 0.4 else []
            allowed = [token for token in pool if mask[token // 8] >> token % 8 & 1] or [
                8 * at + bit for at, byte in enumerate(mask) if byte for bit in _BITS[byte]
            ]
            habit = habit or list(self._habit * (chance.random() < 0.1))
            token = habit.pop(0) if habit else None
            if token is None or not mask[token // 8] >> token % 8 & 1:
                token, habit = chance.choice(allowed), []
            job.constraint.accept(token)
            yield token


_BITS = [[bit for bit in range(8) if byte >> bit & 1] for byte in range(256)]
