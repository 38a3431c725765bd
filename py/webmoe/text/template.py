"""A model's chat template: from messages to the ids of a prompt."""

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

from webmoe.bridge import js_module
from webmoe.errors import WebmoeError
from webmoe.text.dialects import Message, dialect_of
from webmoe.text.tokenizer import Tokenizer, check_size, unescape

type Render = Callable[[Mapping[str, Any]], str]

_PROBE = "probe_7f3a"  # no template writes this by itself
_USER = {"role": "user", "content": "Hi"}
_ASSISTANT = {"role": "assistant", "content": "Hello"}


async def sandboxed(source: str) -> Render:
    render = (await js_module("template")).renderer(source)

    def call(variables: Mapping[str, Any]) -> str:
        check_size(serialized := json.dumps(variables, ensure_ascii=False))
        outcome, text = render(serialized, time.strftime)
        if outcome == "raised":
            raise rejected(unescape(text))
        if outcome == "failed":
            raise WebmoeError(
                "bad-template",
                f"The model's chat template cannot be rendered: {text:.300}. Use another file of "
                "this model, or completions.create with a prompt of your own.",
            )
        return str(text)

    return call


def rejected(cause: str) -> WebmoeError:
    return WebmoeError(
        "messages-rejected", f"The model's chat template rejects these messages: {cause:.500}"
    )


class ChatTemplate:
    def __init__(self, source: str, render: Render, tokenizer: Tokenizer) -> None:
        self._source = source
        self._render = render
        self._tokenizer = tokenizer
        self.dialect = dialect_of(source, tokenizer.vocabulary.special)
        self.marker_tokens = [
            special
            for special in tokenizer.vocabulary.special
            if any(marker.startswith(special) for marker in self.dialect.markers)
        ]

    def reads(self, variable: str) -> bool:
        return re.search(rf"\b{re.escape(variable)}\b", self._source) is not None

    def markup(
        self,
        messages: Sequence[Message],
        tools: Sequence[Mapping[str, Any]] = (),
        variables: Mapping[str, Any] | None = None,
    ) -> str:
        """The prompt, for `Tokenizer.encode_markup`. Whatever the caller wrote in it is escaped."""
        messages = self._place_system([dict(message) for message in messages])
        messages = self._escape(self.dialect.adapt(messages))
        for message in messages:
            if message["role"] == "tool" or "tool_calls" in message:
                self._place_calls(message)
        if self.reads("description"):  # optional in the API, but not in gpt-oss's template
            tools = deepcopy(tools)
            for tool in tools:
                tool["function"].setdefault("description", "")
        return self._fill(messages, self._escape({**(variables or {}), "tools": tools or None}))

    def _fill(self, messages: Sequence[Message], variables: Mapping[str, Any]) -> str:
        vocabulary = self._tokenizer.vocabulary
        named = {"bos_token": vocabulary.bos, "eos_token": vocabulary.eos}
        tokens = {name: vocabulary.text_of(id_) for name, id_ in named.items() if id_ is not None}
        fixed = {"messages": messages, "add_generation_prompt": True}
        return self._render({"documents": None, **tokens, **variables, **fixed})

    def _escape(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._tokenizer.escape(value)
        if isinstance(value, Mapping):
            return {self._escape(key): self._escape(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._escape(item) for item in value]
        return value

    # Templates leave out, silently, what they were not written for. So try each such thing once.

    def _shows(self, *messages: Message) -> bool:
        try:
            return _PROBE in self._fill(messages, {"tools": None})
        except WebmoeError as error:
            if error.code != "messages-rejected":
                raise
            return False

    @cached_property
    def _shows_system(self) -> bool:
        return self._shows({"role": "system", "content": _PROBE}, _USER)

    @cached_property
    def _shows_later_system(self) -> bool:
        return self._shows(_USER, _ASSISTANT, {"role": "system", "content": _PROBE}, _USER)

    @cached_property
    def _shows_calls(self) -> bool:
        function = {"name": _PROBE, "arguments": {}}
        calls = [{"id": "123456789", "type": "function", "function": function}]
        return self._shows(_USER, {"role": "assistant", "content": "", "tool_calls": calls})

    def _place_system(self, messages: list[Message]) -> list[Message]:
        """Where the template has no place for a system message, it opens the next message."""
        placed: list[Message] = []
        for index, message in enumerate(messages):
            following = messages[index + 1] if index + 1 < len(messages) else None
            if message["role"] != "system" or (
                self._shows_later_system if placed else self._shows_system
            ):
                placed.append(message)
            elif len(placed) == 1 and placed[0]["role"] == "system":
                placed[0]["content"] += "\n\n" + message["content"]
            elif following and following["role"] in ("system", "user"):
                following["content"] = message["content"] + "\n\n" + following["content"]
            else:
                raise rejected(
                    f"messages[{index}] is a system message, which it cannot show there."
                )
        return placed

    def _place_calls(self, message: Message) -> None:
        """Granite's and LFM2's templates expect the calls in the text, as the model wrote them."""
        tool_format = self.dialect.tool_format
        if tool_format is None:
            raise rejected("it has no place for tool calls or their results.")
        if "tool_calls" in message and not self._shows_calls:
            calls = [call["function"] for call in message.pop("tool_calls")]
            message["content"] += tool_format.write(calls)
