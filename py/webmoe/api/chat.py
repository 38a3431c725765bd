"""`chat.completions.create`: answers a conversation."""

import json
import os
from functools import partial
from typing import Any, NamedTuple

from webmoe.api.enforcement import reply_grammar
from webmoe.api.fields import Fields
from webmoe.api.generation import Endpoint, Generation, Json
from webmoe.api.messages import read_messages
from webmoe.api.options import (
    OnProgress,
    Options,
    chat_sampling,
    read_logprobs_switch,
    read_options,
)
from webmoe.api.reasoning import read_template_variables
from webmoe.api.reply import Delta, Reply
from webmoe.api.structure import Structure, read_structure
from webmoe.decode.job import Constraint
from webmoe.errors import ParameterError, WebmoeError
from webmoe.text.reader import Call, Reader
from webmoe.text.template import ChatTemplate


class _Request(NamedTuple):
    template: ChatTemplate
    markup: str
    prompt: list[int]
    options: Options
    structure: Structure


class ChatCompletions(Endpoint):
    async def create(self, *, on_progress: OnProgress | None = None, **request: Any) -> Any:
        """A chat completion, or with `stream=True` an async iterator of its chunks."""
        return await _ChatCompletion(self, self._read(request)).run(on_progress)

    async def count_tokens(self, **request: Any) -> int:
        """The length of this request's prompt, whether or not it fits the context."""
        return len(self._read(request).prompt)

    def _read(self, request: Json) -> _Request:
        template, tokenizer = self.text.template, self.text.tokenizer
        if template is None:
            raise WebmoeError(
                "no-chat-template",
                f"{self.model_name} has no chat template: it is probably a base model. Choose its "
                "instruct version, or continue plain text with completions.create.",
            )
        fields = Fields(request)
        messages, structure = read_messages(fields), read_structure(fields)
        if structure.shown and template.dialect.tool_format is None:
            raise ParameterError(
                "tools", f"cannot be used: {self.model_name}'s chat template has none"
            )
        limit = self.tokens.context_tokens
        limits = [fields.integer(key, limit, 1) for key in ("max_tokens", "max_completion_tokens")]
        options = read_options(
            fields,
            vocabulary_size=self.tokens.vocabulary_size,
            max_tokens=min(limits),
            top_logprobs=read_logprobs_switch(fields),
            default_sampling=chat_sampling(self.text.recommended_sampling),
        )
        if options.ignore_eos and structure.is_enforced:
            raise ParameterError(
                "ignore_eos", "cannot go with response_format or a forced or strict tool"
            )
        variables = read_template_variables(fields, template)
        fields.json_object("metadata")
        fields.choice("store", [False], False)
        fields.choice("modalities", [["text"]], ["text"])
        fields.finish()

        markup = template.markup(messages, [tool.definition for tool in structure.shown], variables)
        prompt = tokenizer.with_bos(tokenizer.encode_markup(markup))
        if not prompt:
            raise ParameterError(
                "messages", "come to an empty prompt under this model's chat template"
            )
        return _Request(template, markup, prompt, options, structure)


class _ChatCompletion(Generation):
    id_prefix = "chatcmpl"
    whole_object, chunk_object = "chat.completion", "chat.completion.chunk"

    def __init__(self, endpoint: Endpoint, request: _Request) -> None:
        super().__init__(endpoint, request.prompt, request.options)
        self._request = request
        self._calls = 0
        self._grammar = None
        if request.structure.is_enforced:
            dialect, grammar = request.template.dialect, self.text.constraints.new_grammar()
            self._grammar = reply_grammar(request.structure, dialect, request.markup, grammar)

    async def new_constraint(self) -> Constraint | None:
        if self._grammar is None:
            return None
        return await self.text.constraints.start(self._grammar, self.tokens.vocabulary_size)

    def new_reply(self) -> Reply:
        request = self._request
        tools = {tool.name: tool.parameters for tool in request.structure.callable}
        parse = partial(request.template.dialect.parse, prompt=request.markup, tools=tools)
        return Reply(
            self.text.vocabulary,
            Reader(parse, request.template.marker_tokens),
            self.options.stops,
            one_call=request.structure.one_call,
            strip_space=self.text.tokenizer.adds_space,
        )

    def choice(self, delta: Delta, *, first: bool) -> Json:
        message: Json = {}
        if first:
            self._calls = 0
            message = {"role": "assistant", "content": "", "refusal": None}
        if delta.content:
            message["content"] = delta.content
        if delta.reasoning_content:
            message["reasoning_content"] = delta.reasoning_content
        if delta.calls:
            message["tool_calls"] = list(map(self._call, delta.calls))
            if not self.options.stream:
                message["content"] = delta.content or None
        scored = self.options.sampling.top_logprobs is not None
        return {
            "delta" if self.options.stream else "message": message,
            "logprobs": self._logprobs(delta) if scored else None,
        }

    def _call(self, call: Call) -> Json:
        position = {"index": self._calls} if self.options.stream else {}
        self._calls += 1
        arguments = json.dumps(call.arguments, ensure_ascii=False)
        return {
            **position,
            "id": os.urandom(5).hex()[:9],  # Mistral's templates accept no other length
            "type": "function",
            "function": {"name": call.name, "arguments": arguments},
        }

    def _logprobs(self, delta: Delta) -> Json:
        def entry(token: int, logprob: float | None) -> Json:
            data = self.text.vocabulary.bytes_of(token)
            return {"token": data.decode(errors="replace"), "logprob": logprob, "bytes": list(data)}

        content = [
            {**entry(id_, logprob), "top_logprobs": [entry(*pair) for pair in top]}
            for id_, logprob, top in delta.tokens
        ]
        return {"content": content, "refusal": None}
