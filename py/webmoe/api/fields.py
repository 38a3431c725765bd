"""Reads a request's fields. Each is checked as it is read; one that nobody reads is refused."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from webmoe.errors import ParameterError

MAX_DEPTH = 64


def is_integer(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


class Fields:
    """A field that is null counts as absent, as in OpenAI's API."""

    def __init__(self, values: object, path: str = "") -> None:
        if not isinstance(values, Mapping):
            raise ParameterError(path, f"must be an object, not {values!r:.60}")
        self.path = path
        self._values = {key: value for key, value in values.items() if value is not None}
        self._known: set[str] = set()

    def name(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def wrong(self, key: str, expected: str) -> ParameterError:
        found = f", not {self._values[key]!r:.60}" if key in self._values else "; it is missing"
        return ParameterError(self.name(key), f"must be {expected}{found}")

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def get(self, key: str, default: Any = None) -> Any:
        self._known.add(key)
        return self._values.get(key, default)

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.get(key, default)
        if not isinstance(value, bool):
            raise self.wrong(key, "true or false")
        return value

    def number(self, key: str, default: float, least: float, most: float) -> float:
        value = self.get(key, default)
        if not (is_integer(value) or isinstance(value, float)) or not least <= value <= most:
            raise self.wrong(key, f"a number from {least:g} to {most:g}")
        return float(value)

    def integer(self, key: str, default: int, least: int, most: int = 2**31 - 1) -> int:
        value = self.get(key, default)
        if not is_integer(value) or not least <= value <= most:
            raise self.wrong(key, f"a whole number from {least:,} to {most:,}")
        return int(value)

    def string(self, key: str, default: str | None = None) -> str:
        value = self.get(key, default)
        if not isinstance(value, str):
            raise self.wrong(key, "a string")
        return value

    def choice(self, key: str, options: Collection[Any], default: Any = None) -> Any:
        value = self.get(key, default)
        if value not in list(options):
            raise self.wrong(key, " or ".join(map(json.dumps, options)))
        return value

    def child(self, key: str) -> Fields:
        return Fields(self.get(key, {}), self.name(key))

    def children(self, key: str) -> Sequence[Fields]:
        values = self.get(key, [])
        if not is_list(values):
            raise self.wrong(key, "a list")
        return [Fields(value, f"{self.name(key)}[{index}]") for index, value in enumerate(values)]

    def json_object(self, key: str) -> dict[str, Any]:
        """Any JSON object, given as it is or as a string."""
        value = self.get(key, {})
        try:
            value = json.loads(value if isinstance(value, str) else json.dumps(value))
            json.dumps(value, allow_nan=False)
        except TypeError, ValueError, RecursionError:
            value = None
        if not isinstance(value, dict) or _is_deep(value):
            raise self.wrong(key, f"a JSON object, at most {MAX_DEPTH} levels deep")
        return value

    def finish(self) -> None:
        for key in self._values:
            if key not in self._known:
                from difflib import get_close_matches

                close = get_close_matches(str(key), self._known, 1)
                hint = f"did you mean {close[0]}? " if close else ""
                cause = f"is not supported here ({hint}docs/requests.md lists what is)"
                raise ParameterError(self.name(f"{key!s:.60}"), cause)


def _is_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        lists = [item.values() if isinstance(item, dict) else item for item in level]
        level = [item for items in lists for item in items if isinstance(item, dict | list)]
    return bool(level)
