"""Builds grammars in XGrammar's notation.

A grammar sees a special token as one control character, which no other token is allowed to spell.
So no string or free text can hold a special token, and none can pass for one.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from webmoe.errors import WebmoeError

STAND_INS = "\x01\x02\x03\x04\x05\x06\x07"
# Tokens that only the grammar has. Each announces a string whose characters lengths.py counts.
COUNTERS = [f"\x08{chr(0x30 + index)}" for index in range(64)]
MAX_RULES = 20_000
MAX_REPEATS = 10_000


class Counted(NamedTuple):
    least: int
    most: int | None
    closer: str  # the character that ends the string


class Ebnf(NamedTuple):
    text: str
    counted: tuple[Counted, ...]  # what each counter stands for


def escape(character: str) -> str:
    code = ord(character)
    if character.isascii() and character.isalnum():
        return character
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def character_but(excluded: Iterable[str]) -> str:
    return f"[^\\u0000-\\u0008{''.join(map(escape, excluded))}]"


class Grammar:
    def __init__(self, stand_ins: Mapping[str, str]) -> None:
        self._stand_ins = stand_ins  # by the spelling of the special token
        self._rules: dict[str, str] = {}
        self._names: dict[Hashable, str] = {}
        self._counters: dict[Counted, str] = {}

    def literal(self, text: str) -> str:
        return '"' + "".join(map(escape, text)) + '"'

    def markup(self, text: str) -> str:
        """A literal in which the spellings of special tokens mean those tokens."""
        return self.literal(self.spell(text))

    def spell(self, text: str) -> str:
        for marker, stand_in in self._stand_ins.items():
            text = text.replace(marker, stand_in)
        return text

    def choice(self, options: Iterable[str]) -> str:
        return self.rule(" | ".join(dict.fromkeys(options)))

    def rule(self, body: str) -> str:
        """The name of a rule with this body."""
        return self.named(body, lambda: body)

    def named(self, key: Hashable, body: Callable[[], str]) -> str:
        """The name of the rule for `key`, built once. `body` may ask for it again: it recurses."""
        if key not in self._names:
            if len(self._names) >= MAX_RULES:
                raise WebmoeError(
                    "unsupported-schema",
                    f"The schema needs more than {MAX_RULES:,} grammar rules. Use a smaller one.",
                )
            name = self._names[key] = f"r{len(self._names)}"
            self._rules[name] = body()
        return self._names[key]

    def repeat(self, options: Sequence[str], least: int = 0, most: int | None = None) -> str:
        """Any of `options`, again and again."""
        if least > MAX_REPEATS:
            raise ValueError(f"it asks for more than {MAX_REPEATS:,} of something")
        if most is not None:
            return f"({' | '.join(options)}){{{least},{min(most, MAX_REPEATS)}}}" if most else '""'

        # XGrammar settles in advance the tokens that stay within one rule. With its own `*` each
        # option would be a rule, and it would try the whole vocabulary at every step.
        def body() -> str:
            return " | ".join(['""', *(f"{option} {self.named(key, body)}" for option in options)])

        key = ("repeat", *options)
        return f"{self.repeat(options, least, least)} {self.named(key, body)}"

    def free_text(self, without: Iterable[str] = ()) -> str:
        """Any text with no special token in it, and none of these markers."""
        words = [word for word in without if self.spell(word) == word]
        prefixes = {word[:length] for word in words for length in range(len(word))}

        def after(seen: str) -> str:
            """`seen` is the longest end of the text so far that begins one of the words."""

            def body() -> str:
                watched = sorted(
                    {p[-1] for p in [*prefixes, *words] if p and seen.endswith(p[:-1])}
                )
                options = ['""', f"{character_but(watched)} {after('')}"]
                for character in watched:
                    if not (text := seen + character).endswith(tuple(words)):
                        end = max(filter(text.endswith, prefixes), key=len)
                        options.append(f"{self.literal(character)} {after(end)}")
                return " | ".join(options)

            return self.named(("free", seen, *words), body)

        return after("")

    def counter(self, counted: Counted) -> str:
        if counted not in self._counters:
            if len(self._counters) == len(COUNTERS):
                raise ValueError(f"its strings have over {len(COUNTERS)} different length limits")
            self._counters[counted] = self.literal(COUNTERS[len(self._counters)])
        return self._counters[counted]

    def finish(self, root: str) -> Ebnf:
        rules = {"root": root, **self._rules}
        text = "".join(f"{name} ::= {body}\n" for name, body in rules.items())
        return Ebnf(text, tuple(self._counters))
