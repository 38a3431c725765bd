"""Masks that keep a reply inside a grammar, from XGrammar, which loads on first use."""

import re
from collections.abc import Sequence
from itertools import compress, count
from typing import Any

from webmoe.bridge import js_module, to_js
from webmoe.errors import WebmoeError
from webmoe.text.ebnf import COUNTERS, STAND_INS, Ebnf, Grammar
from webmoe.text.lengths import CountedString, TokenLengths
from webmoe.text.vocabulary import BYTE_SPELLINGS, TokenType, Vocabulary

_KEPT_GRAMMARS = 8
_SEPARATOR = "\0"


class Constraints:
    """What the constrained requests to one model share."""

    def __init__(self, vocabulary: Vocabulary, marker_tokens: Sequence[str]) -> None:
        self.vocabulary = vocabulary
        self._stand_ins = dict(zip(marker_tokens, STAND_INS, strict=False))
        self._stand_in_bytes = {
            vocabulary.special[text]: stand_in.encode()
            for text, stand_in in self._stand_ins.items()
        }
        self._lengths: dict[str, TokenLengths] = {}
        self._compiler: Any = None
        self._compiled: dict[str, Any] = {}

    def new_grammar(self) -> Grammar:
        return Grammar(self._stand_ins)

    def seen_as(self, token: int) -> bytes:
        """A token's bytes, or its stand-in."""
        return self._stand_in_bytes.get(token) or self.vocabulary.decode(token)

    def lengths(self, closer: str) -> TokenLengths:
        if closer not in self._lengths:
            tokens = map(self.seen_as, range(len(self.vocabulary)))
            self._lengths[closer] = TokenLengths(tokens, closer.encode())
        return self._lengths[closer]

    async def start(self, ebnf: Ebnf, vocabulary_size: int) -> Matcher:
        from pyodide.ffi import JsException

        module = await js_module("grammar")
        if self._compiler is None:
            self._compiler = await module.createCompiler(
                _SEPARATOR.join(self._spellings()),
                _SEPARATOR,
                "byte_level" if self.vocabulary.byte_level else "byte_fallback",
                to_js(sorted(self.vocabulary.end_tokens)),
            )
        if (compiled := self._compiled.pop(ebnf.text, None)) is None:
            try:
                compiled = await module.compile(self._compiler, ebnf.text)
            except JsException as error:
                raise _stuck("its grammar does not compile") from error
        self._compiled[ebnf.text] = compiled
        if len(self._compiled) > _KEPT_GRAMMARS:
            del self._compiled[next(iter(self._compiled))]
        return Matcher(self, ebnf, await module.createMatcher(compiled), vocabulary_size)

    def _spellings(self) -> list[str]:
        """The tokens as the grammar sees them. XGrammar never allows an empty one."""
        vocabulary = self.vocabulary

        def spell(text: str) -> str:
            if not vocabulary.byte_level:
                return text
            return b"".join(BYTE_SPELLINGS[byte] for byte in text.encode()).decode()

        spellings = [spelling.decode(errors="replace") for spelling in vocabulary.spellings]
        controls = "[\0-\x08Ā-Ĉ]" if vocabulary.byte_level else "[\0-\x08]|^<0x0[0-8]>$"
        hidden = [*compress(count(), map(re.compile(controls).search, spellings))]
        hidden += compress(count(), map(TokenType.UNUSED.__eq__, vocabulary.types))
        for token in [*hidden, *vocabulary.special.values()]:
            spellings[token] = ""
        for token in vocabulary.end_tokens:
            spellings[token] = "end"  # any spelling will do: it is allowed only at the end
        for text, stand_in in self._stand_ins.items():
            spellings[vocabulary.special[text]] = spell(stand_in)
        return [*spellings, *map(spell, COUNTERS)]


class Matcher:
    """One reply's place in its grammar: a `Constraint` for the token loop."""

    def __init__(self, shared: Constraints, ebnf: Ebnf, matcher: Any, vocabulary_size: int) -> None:
        self._shared = shared
        self._counted = ebnf.counted
        self._matcher = matcher
        self._size = vocabulary_size
        self._string: CountedString | None = None

    def mask(self) -> bytes | None:
        if self._matcher.isTerminated():
            return None
        tokens = len(self._shared.vocabulary)
        allowed = int.from_bytes(self._matcher.mask().to_bytes(), "little")
        if counters := allowed >> tokens & (1 << len(self._counted)) - 1:
            counter = counters.bit_length() - 1
            self._matcher.accept(tokens + counter)
            counted = self._counted[counter]
            self._string = CountedString(counted, self._shared.lengths(counted.closer))
            return self.mask()
        allowed &= (1 << min(tokens, self._size)) - 1
        if self._string:
            allowed &= self._string.allowed()
        if not allowed:
            raise _stuck("no token of this model can continue the reply")
        return allowed.to_bytes(-(-self._size // 8), "little")

    def accept(self, token_id: int) -> None:
        if not self._matcher.accept(token_id):
            raise _stuck(f"token {token_id} was chosen against the mask")
        if self._string and not self._string.goes_on_after(self._shared.seen_as(token_id)):
            self._string = None


def _stuck(cause: str) -> WebmoeError:
    return WebmoeError(
        "unsupported-schema", f"The schema cannot be enforced: {cause}. Use a simpler one."
    )
