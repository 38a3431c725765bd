"""The parts of webmoe.text that need the browser: the template engine and XGrammar."""

import base64

from checks.text_script import Babbler, Scripted, metadata_of
from webmoe.api.chat import ChatCompletions
from webmoe.errors import WebmoeError
from webmoe.text.load import load_text
from webmoe.text.template import sandboxed


async def _text(gguf_base64):
    return await load_text(await metadata_of(base64.b64decode(gguf_base64)))


def _refusal(error):
    return {"code": error.code, "message": str(error)}


async def render(source, variables):
    try:
        return (await sandboxed(source))(variables)
    except WebmoeError as error:
        return _refusal(error)


async def prompts(gguf_base64, requests):
    text = await _text(gguf_base64)
    tokens = Scripted(text, *[[0]] * len(requests))
    for request in requests:
        await ChatCompletions(text, tokens, "test").create(**request, max_tokens=1)
    return [job.prompt for job in tokens.jobs]


async def babble(gguf_base64, request, times):
    """The choices of a model that says anything that the mask allows."""
    text = await _text(gguf_base64)
    chat = ChatCompletions(text, Babbler(text), "test")
    messages = [{"role": "user", "content": "Hi"}]
    try:
        return (await chat.create(messages=messages, seed=0, n=times, **request))["choices"]
    except WebmoeError as error:
        return _refusal(error)


async def allows(gguf_base64, request, replies):
    """Whether the masks let each reply through, token by token."""
    text = await _text(gguf_base64)

    class Insistent(Scripted):
        def ids(self, job):
            for token in super().ids(job):
                if not job.constraint.mask()[token // 8] >> token % 8 & 1:
                    raise PermissionError
                job.constraint.accept(token)
                yield token

    async def passes(reply):
        tokens = Insistent(text, [*text.tokenizer.encode_markup(reply), text.vocabulary.eos])
        messages = [{"role": "user", "content": "Hi"}]
        try:
            await ChatCompletions(text, tokens, "test").create(messages=messages, **request)
        except PermissionError:
            return False
        return True

    return [await passes(reply) for reply in replies]
