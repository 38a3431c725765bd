"""Holds a string to minLength and maxLength, by counting its characters as they come.

In a grammar each place in such a string is a state, and XGrammar tries the whole vocabulary in each
state before it starts: a maxLength of 100 takes seconds. Masks here are integers, a bit a token.
"""

from collections.abc import Iterable
from functools import lru_cache

from webmoe.text.ebnf import Counted

_CONTINUATIONS = bytes(range(0x80, 0xC0))  # of UTF-8
_BACKSLASH = ord("\\")
# XGrammar lets through some sequences that are not UTF-8, which read as several characters.
_NEVER_IN_UTF8 = bytes([0xC0, 0xC1, *range(0xF5, 0x100)])
_SECOND_BYTES = {0xE0: (0xA0, 0xBF), 0xED: (0x80, 0x9F), 0xF0: (0x90, 0xBF), 0xF4: (0x80, 0x8F)}


class TokenLengths:
    def __init__(self, tokens: Iterable[bytes], closer: bytes) -> None:
        lengths, closing, single, firsts = (bytearray() for _ in range(4))
        for token in tokens:
            inside = token if _BACKSLASH in token else token.partition(closer)[0]
            length = len(inside.translate(None, _CONTINUATIONS))
            lengths.append(255 if token in _NEVER_IN_UTF8 else min(255, length))
            firsts.append(token[0] if token else 0)
            closing.append(closer in token)
            single.append(len(token) == 1)
        self.not_closing = _at_most(closing, 0)
        self.single_bytes = ~_at_most(single, 0)
        self.after_lead = {
            lead: _at_most(firsts, high) & ~_at_most(firsts, low - 1)
            for lead, (low, high) in _SECOND_BYTES.items()
        }
        self.up_to = lru_cache(256)(lambda length: _at_most(lengths, length))


def _at_most(values: bytearray, limit: int) -> int:
    digits = (b"1" * (limit + 1)).ljust(256, b"0")
    return int(values.translate(digits)[::-1], 2)


class CountedString:
    def __init__(self, counted: Counted, lengths: TokenLengths) -> None:
        self._least, self._most, self._closer = counted
        self._lengths = lengths
        self._count = 0
        self._in_escape = False
        self._last_byte = 0

    def allowed(self) -> int:
        if self._in_escape:
            return self._lengths.single_bytes
        room = 254 if self._most is None else min(254, self._most - self._count)
        allowed = self._lengths.up_to(room) & self._lengths.after_lead.get(self._last_byte, -1)
        return allowed & self._lengths.not_closing if self._count < self._least else allowed

    def goes_on_after(self, token: bytes) -> bool:
        self._last_byte = token[-1]
        for byte in token.translate(None, _CONTINUATIONS):
            if self._in_escape:
                self._in_escape = False
            elif byte == ord(self._closer):
                return False
            else:
                self._count += 1
                self._in_escape = byte == _BACKSLASH and self._closer == '"'
        return True
