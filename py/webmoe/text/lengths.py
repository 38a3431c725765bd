"""Holds a JSON string to minLength and maxLength, by counting its characters as they come.

In a grammar each place in such a string is a state, and XGrammar tries the whole vocabulary in each
state before it starts: a maxLength of 100 takes seconds. Masks here are integers, a bit a token.
"""

from collections.abc import Iterable
from functools import lru_cache

from webmoe.text.ebnf import Bounds

_CONTINUATIONS = bytes(range(0x80, 0xC0))  # of UTF-8
_QUOTE, _BACKSLASH = b'"\\'


class TokenLengths:
    def __init__(self, tokens: Iterable[bytes]) -> None:
        lengths, quoted, single = bytearray(), bytearray(), bytearray()
        for token in tokens:
            inside = token if _BACKSLASH in token else token.partition(b'"')[0]
            lengths.append(min(255, len(inside.translate(None, _CONTINUATIONS))))
            quoted.append(_QUOTE in token)
            single.append(len(token) == 1)
        self.without_quote = _at_most(quoted, 0)
        self.single_bytes = ~_at_most(single, 0)
        self.up_to = lru_cache(256)(lambda length: _at_most(lengths, length))


def _at_most(values: bytearray, limit: int) -> int:
    digits = (b"1" * (limit + 1)).ljust(256, b"0")
    return int(values.translate(digits)[::-1], 2)


class CountedString:
    def __init__(self, bounds: Bounds, lengths: TokenLengths) -> None:
        self._least, self._most = bounds
        self._lengths = lengths
        self._count = 0
        self._in_escape = False

    def allowed(self) -> int:
        if self._in_escape:
            return self._lengths.single_bytes
        allowed = self._lengths.without_quote if self._count < self._least else -1
        if self._most is not None:
            allowed &= self._lengths.up_to(min(254, self._most - self._count))
        return allowed

    def goes_on_after(self, token: bytes) -> bool:
        for byte in token.translate(None, _CONTINUATIONS):
            if self._in_escape:
                self._in_escape = False
            elif byte == _QUOTE:
                return False
            else:
                self._count += 1
                self._in_escape = byte == _BACKSLASH
        return True
