"""Finds any of many fixed strings in a text."""

import re
from collections.abc import Collection, Iterator


class Literals:
    """One pattern for a thousand special tokens would be slow to compile, so this looks for their
    first two characters, and then tries each length."""

    def __init__(self, literals: Collection[str]) -> None:
        self._literals = literals
        self._lengths = sorted(set(map(len, literals)), reverse=True)
        starts = sorted({re.escape(literal[:2]) for literal in literals})
        self._start = re.compile("|".join(starts) or "(?!)")

    def find(self, text: str, *, overlapping: bool = False) -> Iterator[tuple[int, str]]:
        """(position, literal) from left to right, the longest where several start together."""
        position = 0
        while match := self._start.search(text, position):
            start = match.start()
            position = start + 1
            for length in self._lengths:
                if (literal := text[start : start + length]) in self._literals:
                    yield start, literal
                    if not overlapping:
                        position = start + len(literal)
                    break

    def split(self, text: str) -> Iterator[tuple[str, str | None]]:
        """Each literal with the text before it, and last the text after them all, with None."""
        end = 0
        for start, literal in self.find(text):
            yield text[end:start], literal
            end = start + len(literal)
        yield text[end:], None
