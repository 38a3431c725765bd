"""Turns the tokens of one choice into text, reasoning and calls, and decides where it ends."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from webmoe.decode.job import Token
from webmoe.text.reader import TOKEN_MARK, Call, Reader, Words
from webmoe.text.scanner import StopStrings
from webmoe.text.vocabulary import Vocabulary

type FinishReason = Literal["stop", "length", "tool_calls"]


@dataclass
class Delta:
    tokens: list[Token] = field(default_factory=list)
    content: str = ""
    reasoning_content: str = ""
    calls: list[Call] = field(default_factory=list)
    finish_reason: FinishReason | None = None


class Reply:
    def __init__(
        self,
        vocabulary: Vocabulary,
        reader: Reader,
        stops: Sequence[str],
        *,
        one_call: bool = False,
        strip_space: bool = False,
    ) -> None:
        self.stopped = False  # by a stop string, or after the only call allowed
        self._vocabulary = vocabulary
        self._reader = reader
        self._markers = {vocabulary.special[token] for token in reader.tokens}
        self._stops = StopStrings(stops)
        self._one_call = one_call
        self._strip_space = strip_space
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._may_stop = bool(stops) or one_call
        self._called = False

    def feed(self, batch: list[Token]) -> Delta:
        delta = Delta()
        # Token by token only where the reply may end inside the batch.
        for tokens in ([token] for token in batch) if self._may_stop else [batch]:
            delta.tokens += tokens
            self._gather(self._reader.feed(self._decode(tokens)), delta)
            if self.stopped:
                break
        return delta

    def finish(self, *, turn_ended: bool) -> Delta:
        """What was held back, and the reason for the end."""
        delta = Delta()
        if not self.stopped:
            rest = self._decoder.decode(b"", final=True) if turn_ended else ""
            self._gather(self._reader.finish(rest, cut_short=not turn_ended), delta)
        if not self.stopped:
            delta.content += self._stops.feed("", ended=True)
        if turn_ended or self.stopped:
            delta.finish_reason = "tool_calls" if self._called else "stop"
        else:
            delta.finish_reason = "length"
        return delta

    def _decode(self, tokens: list[Token]) -> str:
        vocabulary, texts = self._vocabulary, []
        for token, _, _ in tokens:
            if token in self._markers:
                texts += [self._decoder.decode(b"", True), TOKEN_MARK, vocabulary.text_of(token)]
            elif token not in vocabulary.end_tokens:
                texts.append(self._decoder.decode(vocabulary.bytes_of(token)))
        text = "".join(texts)
        if self._strip_space and text:
            text, self._strip_space = text.removeprefix(" "), False
        return text

    def _gather(self, parts: list[Words | Call], delta: Delta) -> None:
        for part in parts:
            if isinstance(part, Call):
                delta.content += self._stops.feed("", ended=True)
                delta.calls.append(part)
                self._called, self.stopped = True, self._one_call
            elif part.kind == "content":
                delta.content += self._stops.feed(part.text)
                self.stopped = self._stops.hit
            else:
                delta.reasoning_content += part.text
            if self.stopped:
                return
