"""The grammar of numbers between bounds."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from webmoe.text.ebnf import Grammar

_DIGITS = 16  # on each side of the point, unless a bound has more: about what a double holds
_MAX_DIGITS = 40
BOUNDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")


def number_rule(grammar: Grammar, schema: Mapping[str, Any], *, whole: bool) -> str:
    """Raises ValueError where no number fits."""
    bounds = {key: Decimal(repr(schema[key])) for key in BOUNDS if key in schema}
    if not bounds:
        digits = f"[0-9]{{0,{_DIGITS + 3}}}"
        fraction = "" if whole else f'("." [0-9] {digits})? ([eE] [+-]? [0-9] [0-9]?)?'
        return grammar.rule(f'"-"? ("0" | [1-9] {digits}) {fraction}')

    # Count in units of the last decimal place, so that all bounds are inclusive integers.
    places = 0 if whole else max(9, *(3 - bound.adjusted() for bound in bounds.values()))
    places = min(places, _MAX_DIGITS)
    lows, highs = [], []
    for key, bound in bounds.items():
        numerator, denominator = bound.as_integer_ratio()
        floor, remainder = divmod(numerator * 10**places, denominator)
        ceiling = floor + bool(remainder)
        if key.endswith("inimum"):
            lows.append(ceiling if key == "minimum" else floor + 1)
        else:
            highs.append(floor if key == "maximum" else ceiling - 1)
    limit = max(10 ** (_DIGITS + places), *(10 * abs(bound) for bound in lows + highs))
    limit = min(limit, 10 ** (_MAX_DIGITS + places))
    low, high = max([-limit, *lows]), min([limit, *highs])
    if low > high:
        raise ValueError("no number lies between its bounds")
    options = list(_magnitudes(grammar, max(low, 0), high, places))
    options += [f'"-" {rule}' for rule in _magnitudes(grammar, max(-high, 1), -low, places)]
    return grammar.choice(options)


def _magnitudes(grammar: Grammar, low: int, high: int, places: int) -> Iterator[str]:
    """One rule for each count of digits before the point."""
    while low <= high:
        width = max(len(str(low)), places + 1)
        last = min(high, 10**width - 1)
        yield _between(grammar, f"{low:0{width}}", f"{last:0{width}}", places)
        low = last + 1


def _between(grammar: Grammar, low: str, high: str, places: int) -> str:
    """Digits from `low` to `high`, of which the last `places` follow a point and may stop early."""
    if not low:
        return '""'

    def body() -> str:
        zeros, nines = "0" * (len(low) - 1), "9" * (len(low) - 1)
        first, last = int(low[0]), int(high[0])
        digits: dict[tuple[str, str], str] = {}
        for digit in range(first, last + 1):
            rest = (low[1:] if digit == first else zeros, high[1:] if digit == last else nines)
            digits[rest] = digits.get(rest, "") + str(digit)
        options = " | ".join(f"[{d}] {_between(grammar, *r, places)}" for r, d in digits.items())
        if len(low) == places:
            options = f'"." ({options})'
        return f'"" | {options}' if len(low) <= places and not int(low) else options

    return grammar.named((low, high, places), body)
