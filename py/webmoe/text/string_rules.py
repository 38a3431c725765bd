"""The grammar of strings: any, of a bounded length, in a format, or matching a pattern."""

import json
import re
from collections.abc import Iterable, Mapping
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from webmoe.text.ebnf import Counted, Grammar, character_but, escape
from webmoe.text.syntaxes import Syntax

_MAX_LISTED = 512  # XGrammar's character classes hold only ASCII, so others are listed one by one

_MONTH_AND_DAY = (
    r"((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
)
_LEAP_YEAR = r"([1-9]\d(0[48]|[2468][048]|[13579][26])|2000)"
_DATE = rf"([1-9]\d{{3}}-{_MONTH_AND_DAY}|{_LEAP_YEAR}-02-29)"
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d"
_TIME = rf"{_CLOCK}:[0-5]\d(\.\d{{1,6}})?(Z|[+-]{_CLOCK})"
_HOST = r"[a-z0-9]+(-[a-z0-9]+)*(\.[a-z0-9]+(-[a-z0-9]+)*)+"
_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_HOURS = r"T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S)"
_URL_PART = r"([\w.~/?=&+:@,;-]|%[0-9A-F]{2})*"
FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}T{_TIME}",
    "duration": rf"P((\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)({_HOURS})?|{_HOURS}|\d+W)",
    "email": rf"[\w+-]+(\.[\w+-]+)*@{_HOST}",
    "hostname": _HOST,
    "ipv4": rf"{_OCTET}(\.{_OCTET}){{3}}",
    "ipv6": r"[0-9a-f]{1,4}(:[0-9a-f]{1,4}){7}",
    "uri": rf"[a-z]+://{_HOST}(:\d{{1,4}})?(/{_URL_PART})?(#{_URL_PART})?",
    "uuid": r"[0-9a-f]{8}-[0-9a-f]{4}-[1-8][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}",
}
_JSON_CHARACTERS = [r'[^"\\\u0000-\u001f]', r'"\\" ["\\/bfnrt]']
# No surrogates: half a pair is not a character.
_UNICODE_ESCAPE = r'"\\u" ([0-9a-ce-fA-CE-F] [0-9a-fA-F] | [dD] [0-7]) [0-9a-fA-F]{2}'
_CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s"}


def string_rule(grammar: Grammar, schema: Mapping[str, Any], syntax: Syntax) -> str:
    """Raises ValueError for what it cannot enforce."""
    quote = grammar.markup(syntax.quote)
    least, most = schema.get("minLength", 0), schema.get("maxLength")
    if most is not None and least > most:
        raise ValueError("minLength is above maxLength")
    counter = ""
    closer = grammar.spell(syntax.quote or "\n")[0]
    if least or most is not None:
        counter = grammar.counter(Counted(least, most, closer))

    if "pattern" in schema or "format" in schema:
        parsed = _parse(schema)
        shortest, longest = parsed.getwidth()
        if longest < least or (most is not None and shortest > most):
            raise ValueError("minLength or maxLength contradicts the pattern or format")
        text = _Pattern(grammar, syntax).sequence(parsed)
    elif counter:
        text = grammar.repeat(_JSON_CHARACTERS if syntax.escapes else [character_but(closer + "<")])
    elif syntax.escapes:
        text = grammar.repeat([*_JSON_CHARACTERS, _UNICODE_ESCAPE])
    else:
        text = grammar.free_text([syntax.quote or "</parameter>"])
    return grammar.rule(f"{quote} {counter} {text} {quote}")


def _parse(schema: Mapping[str, Any]) -> Any:
    pattern, name = schema.get("pattern"), schema.get("format")
    if pattern is None and name not in FORMATS:
        raise ValueError(f"format {name!r:.40} is not one of {', '.join(FORMATS)}")
    if pattern is None:
        pattern = FORMATS[str(name)]
    elif pattern.startswith("^") and "$" not in pattern:
        pattern += ".*"  # it describes only how the string begins
    try:
        return _parser.parse(pattern, re.ASCII)
    except (re.error, OverflowError) as error:
        raise ValueError(f"pattern cannot be read: {error}") from None


class _Pattern:
    """Writes a parsed regular expression as a grammar of the strings that it matches whole."""

    def __init__(self, grammar: Grammar, syntax: Syntax) -> None:
        self._grammar = grammar
        self._syntax = syntax

    def sequence(self, items: Any, *, first: bool = True, last: bool = True) -> str:
        parts = [
            self._options(str(kind), value, first and index == 0, last and index == len(items) - 1)
            for index, (kind, value) in enumerate(items)
        ]
        return " ".join(p[0] if len(p) == 1 else self._grammar.choice(p) for p in parts) or '""'

    def _options(self, kind: str, value: Any, first: bool = False, last: bool = False) -> list[str]:
        if kind == "LITERAL":
            return [*self._literals(chr(value))]
        if kind == "IN":
            return self._one_of([(str(part), detail) for part, detail in value])
        if kind in ("ANY", "NOT_LITERAL"):
            excluded = "\n\r" if value is None else chr(value)
            return self._one_of([("NEGATE", None), *(("LITERAL", ord(c)) for c in excluded)])
        if kind == "BRANCH":
            return [self.sequence(branch, first=first, last=last) for branch in value[1]]
        if kind == "SUBPATTERN":
            return [self.sequence(value[3], first=first, last=last)]
        if kind in ("MAX_REPEAT", "MIN_REPEAT"):
            least, most, items = value
            if len(items) == 1 and str(items[0][0]) in ("IN", "ANY", "NOT_LITERAL"):
                options = self._options(str(items[0][0]), items[0][1])
            else:
                options = [self._grammar.rule(self.sequence(items, first=False, last=False))]
            return [
                self._grammar.repeat(options, least, None if most == _parser.MAXREPEAT else most)
            ]
        if kind == "AT" and {"AT_BEGINNING": first, "AT_END": last}.get(str(value)):
            return ['""']
        raise ValueError("pattern has a look-around, a back-reference or an inner anchor")

    def _one_of(self, parts: list[tuple[str, Any]]) -> list[str]:
        negated = parts[0][0] == "NEGATE"
        ranges = [(v, v) if k == "LITERAL" else v for k, v in parts if k in ("LITERAL", "RANGE")]
        categories = [str(value) for kind, value in parts if kind == "CATEGORY"]

        def is_in(character: str) -> bool:
            return any(low <= ord(character) <= high for low, high in ranges) or any(
                bool(re.match(_CATEGORIES[name.split("_")[-1]], character)) != ("NOT" in name)
                for name in categories
            )

        allowed = [c for c in "\t\n\r" + "".join(map(chr, range(32, 127))) if is_in(c) != negated]
        plain = [character for character in allowed if self._spell(character) == character]
        listed = [character for character in allowed if character not in plain]
        wide = [range(max(low, 128), high + 1) for low, high in ranges if high > 127]
        options = [f"[{''.join(map(escape, plain))}]"] if plain else []
        if negated and not wide and not categories:
            options.append(r"[^\u0000-\u007f]")
        elif not negated:
            if sum(map(len, wide)) > _MAX_LISTED:
                raise ValueError(f"pattern has a class of over {_MAX_LISTED} non-ASCII characters")
            listed += [chr(code) for codes in wide for code in codes]
        if not options and not listed:
            raise ValueError("pattern has a class with no printable character")
        return [*options, *self._literals(listed)]

    def _literals(self, characters: Iterable[str]) -> Iterable[str]:
        return (self._grammar.literal(self._spell(character)) for character in characters)

    def _spell(self, character: str) -> str:
        escapes = self._syntax.escapes
        return json.dumps(character, ensure_ascii=False)[1:-1] if escapes else character
