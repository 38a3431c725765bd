"""Times webmoe.text on a model's own tokenizer and template. docs/text.md has the command."""

import base64
import random
import time
from contextlib import contextmanager
from functools import partial

from checks.text_script import Scripted
from webmoe.api.chat import ChatCompletions
from webmoe.api.reply import Reply
from webmoe.decode.job import Token
from webmoe.text.load import load_text
from webmoe.text.reader import Reader
from webmoe.text.schema import SchemaRules
from webmoe.text.syntaxes import JSON
from webmoe.weights.gguf import read_part

SIZE_BYTES = 100_000
SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}


async def _fetch(name, **options):
    import js
    from pyodide.http import pyfetch

    return await (await pyfetch(f"{js.location.origin}/files/{name}", **options)).bytes()


async def measure(model, *text_files):
    """Milliseconds, each for a first time: no word is remembered from before."""

    async def read(offset, size):
        return await _fetch(model, headers={"Range": f"bytes={offset}-{offset + size + 2**20}"})

    results = {}

    @contextmanager
    def timed(name):
        start = time.perf_counter()
        yield
        results[name] = round((time.perf_counter() - start) * 1000)

    metadata = (await read_part(read, model, None)).metadata
    with timed("load"):
        text = await load_text(metadata)
    chat = ChatCompletions(text, Scripted(text), model)

    samples = {"greeting": "Hi"}
    for name in text_files:
        samples[name] = (await _fetch(name))[:SIZE_BYTES].decode(errors="ignore")
    samples["base64"] = base64.b64encode(random.Random(0).randbytes(SIZE_BYTES * 3 // 4)).decode()
    samples["one word"] = "".join(random.Random(0).choices("abcdefghijklmnop", k=SIZE_BYTES))
    for name, sample in samples.items():
        with timed(name):
            await chat.count_tokens(messages=[{"role": "user", "content": sample}])

    tokens = [Token(id_) for id_ in text.tokenize(samples["base64"])[:10_000]]
    reply = Reply(
        text.vocabulary, Reader(partial(text.template.dialect.parse, prompt="", tools={})), []
    )
    with timed("streaming 10,000 tokens"):
        for start in range(0, len(tokens), 16):
            reply.feed(tokens[start : start + 16])

    with timed("first schema"):
        grammar = text.constraints.new_grammar()
        ebnf = grammar.finish(SchemaRules(grammar, SCHEMA, "schema").value(JSON))
        matcher = await text.constraints.start(ebnf, len(text.vocabulary))
    with timed("100 masks"):
        for token in text.tokenize('{"name": "' + " the" * 100)[:100]:
            matcher.mask()
            matcher.accept(token)
    return results
