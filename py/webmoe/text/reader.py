"""Lets a parser of streamed text be written as straight code: a generator that waits for more."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, Literal, NamedTuple

from webmoe.text.scanner import scan

type Waits[T] = Generator[None, None, T]

# Precedes the spelling of a real special token, so that a model which only quotes `<tool_call>`
# makes no call. No decoded text can hold half a surrogate pair.
TOKEN_MARK = "\ud800"


def unmarked(*texts: str) -> str:
    return "".join(texts).replace(TOKEN_MARK, "")


class Call(NamedTuple):
    name: str
    arguments: dict[str, Any]


class Words(NamedTuple):
    kind: Literal["content", "reasoning_content"]
    text: str


class Reader:
    def __init__(self, parse: Callable[[Reader], Waits[None]], tokens: Sequence[str] = ()) -> None:
        """`tokens` are the special tokens that markers begin with."""
        self.tokens = tuple(tokens)
        self.unread = ""
        self.ended = False
        self.cut_short = False  # the text ended before the model's turn did
        self._parts: list[Words | Call] = []
        self._parser = parse(self)

    def feed(self, text: str) -> list[Words | Call]:
        """The parts that this text completes."""
        self.unread += text
        next(self._parser, None)
        parts, self._parts = self._parts, []
        return parts

    def finish(self, text: str, *, cut_short: bool) -> list[Words | Call]:
        self.ended, self.cut_short = True, cut_short
        return self.feed(text)

    def content(self, text: str) -> None:
        if text := unmarked(text):
            self._parts.append(Words("content", text))

    def reasoning(self, text: str) -> None:
        if text := unmarked(text):
            self._parts.append(Words("reasoning_content", text))

    def calls(self, calls: Sequence[Call]) -> None:
        self._parts += calls

    def until(
        self, markers: Sequence[str], sink: Callable[[str], None], *, trim: bool = False
    ) -> Waits[str | None]:
        """Gives `sink` the text up to a marker. Returns that marker, or None at the end.

        The marker stays unread; with `trim`, so does the white space before it.
        """
        markers = self._marked(markers)
        while True:
            safe, marker = scan(self.unread, markers, ended=self.ended)
            text = self.unread[:safe]
            if trim and (marker or not self.ended):
                text = text.rstrip()
            sink(text)
            self.unread = self.unread[len(text) :]
            if marker or self.ended:
                return marker
            yield

    def take(self, marker: str) -> str:
        """Reads through a marker that has been seen, and returns what was read."""
        space, _, self.unread = self.unread.partition(marker)
        return space + marker

    def sees(self, markers: Sequence[str]) -> Waits[str | None]:
        """The marker that comes next, after any white space. Nothing is read."""
        markers = self._marked(markers)
        while True:
            text = self.unread.lstrip()
            for marker in markers:
                if text.startswith(marker):
                    return marker
            if self.ended or not any(marker.startswith(text) for marker in markers):
                return None
            yield

    def skip(self, characters: str) -> Waits[None]:
        self.unread = self.unread.lstrip(characters)
        while not self.unread and not self.ended:
            yield
            self.unread = self.unread.lstrip(characters)

    def _marked(self, markers: Sequence[str]) -> list[str]:
        return [TOKEN_MARK + m if m.startswith(self.tokens) else m for m in markers]
