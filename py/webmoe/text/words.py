"""Cuts text into the words that byte-level BPE merges one by one.

Python's `re` has no Unicode properties, and Pyodide has no `regex`. So each character beyond ASCII
is replaced by a stand-in for its category, and the patterns run over the stand-ins.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise

_STAND_INS = {
    "Lu": "\x80", "Ll": "\x81", "Lt": "\x82", "Lm": "\x83", "Lo": "\x84",
    "Z": "\x85", "M": "\x86", "N": "\x87",
}  # fmt: skip
_OTHER = "\x88"
_CLASSES = {
    r"\p{Lu}": "A-Z\x80",
    r"\p{Ll}": "a-zſ\x81",
    r"\p{Lt}": "\x82",
    r"\p{Lm}": "\x83",
    r"\p{Lo}": "\x84",
    r"\p{L}": "A-Za-zſ\x80-\x84",
    r"\p{M}": "\x86",
    r"\p{N}": "0-9\x87",
    r"\s": "\t-\r \x85",
    r"\S": "^\t-\r \x85",
}
_PROPERTY = r"\\p\{\w+\}|\\[sS]"


class _StandIns(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        # U+0085 is white space, and a long s matches "s" where case is ignored.
        if code >= 0x80 and character not in "\x85ſ":
            category = unicodedata.category(character)
            character = _STAND_INS.get(category) or _STAND_INS.get(category[0], _OTHER)
        self[code] = character
        return character


def _over_stand_ins(pattern: str) -> str:
    def rewrite(match: re.Match[str]) -> str:
        inside = match[1] or match[0]
        return "[" + re.sub(_PROPERTY, lambda name: _CLASSES[name[0]], inside) + "]"

    return re.sub(rf"\[([^]]+)\]|{_PROPERTY}", rewrite, pattern)


class WordSplitter:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [re.compile(f"({_over_stand_ins(pattern)})") for pattern in patterns]
        self._stand_ins = _StandIns()

    def __call__(self, text: str) -> list[str]:
        words = [text.translate(self._stand_ins)]
        for pattern in self._patterns:
            words = list(filter(None, chain.from_iterable(map(pattern.split, words))))
        if text.isascii():
            return words
        return [text[start:end] for start, end in pairwise(accumulate(map(len, words), initial=0))]
