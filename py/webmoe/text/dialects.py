"""How a family of models lays out a reply: its reasoning, its answer and its tool calls."""

import re
from collections.abc import Collection
from functools import partial
from typing import Any

from webmoe.text.ebnf import Grammar
from webmoe.text.reader import Reader, Waits, unmarked
from webmoe.text.tool_formats import HarmonyCalls, Schemas, ToolFormat, tool_format_of

type Message = dict[str, Any]

_REASONING_TAGS = [("<think>", "</think>"), ("<|channel>thought", "<channel|>")]


class Tagged:
    """Reasoning between two tags, then the answer, with tool calls between tags of their own."""

    def __init__(self, reasoning: tuple[str, str] | None, tool_format: ToolFormat | None) -> None:
        self.reasoning = reasoning
        self.tool_format = tool_format
        self.markers = (*(reasoning or ()), *(tool_format.markers if tool_format else ()))

    def adapt(self, messages: list[Message]) -> list[Message]:
        return messages

    def parse(self, reader: Reader, prompt: str, tools: Schemas) -> Waits[None]:
        if self.reasoning:
            yield from self._parse_reasoning(reader, prompt, *self.reasoning)
        tool_format = self.tool_format
        if not tools or tool_format is None:
            yield from reader.until((), reader.content)
            return
        next_opener = partial(reader.until, tool_format.openers, reader.content, trim=True)
        opener = (yield from reader.sees(tool_format.leading_openers)) or (yield from next_opener())
        while opener:
            opening = reader.take(opener)
            body: list[str] = []
            closer = yield from reader.until(tool_format.closers, body.append)
            closing = reader.take(closer) if closer else ""
            if calls := tool_format.read(unmarked(*body), tools):
                reader.calls(calls)
                yield from reader.skip(" \n")
            else:
                reader.content(opening + "".join(body) + closing)
            opener = yield from next_opener()

    def _parse_reasoning(
        self, reader: Reader, prompt: str, opener: str, closer: str
    ) -> Waits[None]:
        written = []
        if not prompt.rstrip().endswith(opener):
            if not (yield from reader.sees([opener])):
                return
            written.append(reader.take(opener))
        yield from reader.skip("\n")

        def reason(text: str) -> None:
            written.append(text)
            reader.reasoning(text)

        if (yield from reader.until([closer], reason, trim=True)):
            reader.take(closer)
            yield from reader.skip("\n")
        elif not reader.cut_short:
            reader.unread = "".join(written)  # never closed, so the answer is in there

    def reply_rule(
        self, grammar: Grammar, prompt: str, answer: str | None, calls: str | None
    ) -> str:
        """The grammar of a reply: perhaps reasoning, and then an answer or calls."""
        body = grammar.choice(filter(None, [answer, calls]))
        if self.reasoning is None or prompt.rstrip().endswith(self.reasoning[1]):
            return body
        opener, closer = self.reasoning
        thought = f'{grammar.free_text([closer])} {grammar.markup(closer)} "\\n"{{0,2}}'
        if prompt.rstrip().endswith(opener):
            return f"{thought} {body}"
        return f"({grammar.markup(opener)} {thought})? {body}"


class Harmony:
    """gpt-oss: a turn is several messages, each with a header that names a channel or a tool."""

    tool_format = HarmonyCalls()
    markers = ("<|start|>", "<|channel|>", "<|constrain|>", "<|message|>", "<|end|>")

    def adapt(self, messages: list[Message]) -> list[Message]:
        """The template shows one call a message, and names a result after the call before it."""
        adapted, waiting = [], messages[::-1]
        while waiting:
            message = waiting.pop()
            if "tool_calls" not in message:
                adapted.append(message)
                continue
            results = []
            while waiting and waiting[-1]["role"] == "tool":
                results.append(waiting.pop())
            thinking = "\n\n".join(filter(None, [message.get("thinking"), message["content"]]))
            for call in message["tool_calls"]:
                adapted.append({"role": "assistant", "thinking": thinking, "tool_calls": [call]})
                thinking = ""
                own = (r for r in results if r.get("tool_call_id") == call.get("id"))
                if result := next(own, None):
                    adapted.append(result)
                    results.remove(result)
            adapted += results
        return adapted

    def parse(self, reader: Reader, prompt: str, tools: Schemas) -> Waits[None]:
        thoughts: list[str] = []

        def reason(text: str) -> None:
            thoughts.append(text)
            reader.reasoning(text)

        closer: str | None = "<|end|>"
        while closer:
            header = yield from self._header(reader)
            recipient = re.search(r"to=(?:functions\.)?([^\s<]+)", header)
            channel = re.search(r"<\|channel\|>(analysis|commentary|final)\b", header)
            if recipient:
                body: list[str] = []
                closer = yield from reader.until(["<|end|>"], body.append)
                calls = self.tool_format.read(unmarked(recipient[1], " ", *body), tools)
                reader.calls(calls)
                reader.content("" if calls else header + "".join(body))
            elif channel and channel[1] == "analysis":
                closer = yield from reader.until(["<|end|>"], reason)
                if not closer and not reader.cut_short:
                    reader.content("".join(thoughts))  # never closed, so the answer is in there
            else:
                reader.content("" if channel else header)
                closer = yield from reader.until(["<|end|>"], reader.content)
            if closer:
                reader.take(closer)

    def _header(self, reader: Reader) -> Waits[str]:
        """Reads through "<|message|>". Reads nothing if what comes is not a header."""
        if not (yield from reader.sees(["<|start|>", "<|channel|>", "to="])):
            return ""
        while "<|message|>" not in reader.unread[:200]:
            if reader.ended and reader.cut_short and len(reader.unread) < 200:
                reader.unread = ""  # the limit fell inside a header, which says nothing
            if reader.ended or len(reader.unread) >= 200:
                return ""
            yield
        return unmarked(reader.take("<|message|>"))

    def reply_rule(
        self, grammar: Grammar, prompt: str, answer: str | None, calls: str | None
    ) -> str:
        opening = grammar.markup("<|channel|>analysis<|message|>")
        closing = grammar.markup("<|end|><|start|>assistant")
        final = answer and f"{grammar.markup('<|channel|>final<|message|>')} {answer}"
        body = grammar.choice(filter(None, [final, calls]))
        return f"({opening} {grammar.free_text()} {closing})? {body}"


def dialect_of(template: str, specials: Collection[str]) -> Tagged | Harmony:
    if "<|channel|>" in template and "<|message|>" in template:
        return Harmony()
    for opener, closer in _REASONING_TAGS:
        if closer in template or closer in specials:
            return Tagged((opener, closer), tool_format_of(template, specials))
    return Tagged(None, tool_format_of(template, specials))
