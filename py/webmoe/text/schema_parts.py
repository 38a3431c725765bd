"""Reads JSON schemas: checks their keywords, and resolves references and combinations."""

import re
from collections.abc import Collection
from itertools import combinations
from math import inf
from typing import Any
from urllib.parse import unquote

from webmoe.text.number_rules import BOUNDS

type Schema = dict[str, Any]

MAX_ALTERNATIVES = 1000

_TYPES: dict[type, str] = {
    dict: "object", list: "array", str: "string", float: "number", int: "integer",
    bool: "boolean", type(None): "null",
}  # fmt: skip
_SCHEMA = (dict, bool)
_KEYWORDS: dict[str, tuple[type, ...]] = {
    "type": (str, list), "enum": (list,), "const": tuple(_TYPES), "$ref": (str,),
    "anyOf": (list,), "oneOf": (list,), "allOf": (list,), "nullable": (bool,),
    "properties": (dict,), "required": (list,), "additionalProperties": _SCHEMA,
    "items": _SCHEMA, "prefixItems": (list,), "minItems": (int,), "maxItems": (int,),
    "pattern": (str,), "format": (str,), "minLength": (int,), "maxLength": (int,),
    **dict.fromkeys(BOUNDS, (int, float)),
}  # fmt: skip
# Keywords that would restrict a value, but that no rule here enforces, each with the setting at
# which it restricts nothing. Any other keyword is an annotation, as the standard says.
_UNENFORCED = {
    **dict.fromkeys([
        "not", "if", "multipleOf", "contains", "patternProperties", "maxProperties", "dependencies",
        "dependentRequired", "dependentSchemas", "$dynamicRef", "$recursiveRef",
    ]),
    "uniqueItems": False, "minProperties": 0, "propertyNames": {"type": "string"},
    "unevaluatedProperties": True, "unevaluatedItems": True,
}  # fmt: skip
_ABOUT_CONTENTS: dict[type, tuple[str, ...]] = {
    dict: ("properties", "required", "additionalProperties"),
    list: ("items", "prefixItems", "minItems", "maxItems"),
}


def has_type(value: Any, types: Collection[str]) -> bool:
    return _TYPES[type(value)] in types or (type(value) is int and "number" in types)


def meets_limits(value: Any, schema: Schema) -> bool:
    """Whether a value of an enum follows the keywords beside it. May raise ValueError."""
    for keyword in _ABOUT_CONTENTS.get(type(value), ()):
        if keyword in schema:
            raise ValueError(f"it uses {keyword} beside an enum or a const")
    if has_type(value, ["number"]):
        least, above = schema.get("minimum", -inf), schema.get("exclusiveMinimum", -inf)
        most, below = schema.get("maximum", inf), schema.get("exclusiveMaximum", inf)
        return bool(least <= value <= most and above < value < below)
    if isinstance(value, str):
        try:
            matches = re.search(schema.get("pattern", ""), value, re.ASCII)
        except (re.error, OverflowError) as error:
            raise ValueError(f"pattern cannot be read: {error}") from None
        least, most = schema.get("minLength", 0), schema.get("maxLength", inf)
        return bool(matches and least <= len(value) <= most)
    return True


def types_of(schema: Any, root: Schema) -> set[str]:
    """The types that a value of this schema may have; perhaps more."""
    if not isinstance(schema, dict):
        return set(_TYPES.values())
    if named := schema.get("type"):
        return {named} if isinstance(named, str) else set(named)
    if "const" in schema or "enum" in schema:
        return {_TYPES[type(value)] for value in schema.get("enum", [schema.get("const")])}
    if "$ref" in schema:
        return types_of(_resolve(schema["$ref"], root), root)
    parts = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    if not parts and "properties" in schema:
        return {"object"}
    return set().union(*(types_of(part, root) for part in parts or [True]))


def alternatives(schema: Any, root: Schema) -> list[Schema]:
    """Schemas with no reference or combination at their top, any one of which a value may follow.

    Raises ValueError for what cannot be enforced.
    """
    if isinstance(schema, bool):
        return [{}] if schema else []
    plain = _checked(schema)
    groups = [alternatives(part, root) for part in plain.pop("allOf", [])]
    if "$ref" in plain:
        groups.append(alternatives(_resolve(plain.pop("$ref"), root), root))
    if "const" in plain:
        groups.append([{"enum": [plain.pop("const")]}])
    for keyword in ("anyOf", "oneOf"):
        if keyword in plain:
            parts = [alternatives(part, root) for part in plain.pop(keyword)]
            if keyword == "oneOf":
                _check_exclusive(parts, root)
            groups.append([option for part in parts for option in part])
    nullable = [{"type": ["null"]}] if plain.pop("nullable", False) else []
    options = [plain]
    for group in groups:
        if len(options) * len(group) > MAX_ALTERNATIVES:
            raise ValueError(f"it has more than {MAX_ALTERNATIVES:,} alternatives")
        options = [_both(first, second) for first in options for second in group]
    return [option for option in options if option.get("type") != []] + nullable


def _checked(schema: Any) -> Schema:
    """A copy with only the keywords that restrict a value."""
    if not isinstance(schema, dict):
        raise ValueError(f"{schema!r:.60} is not a schema")
    for keyword, value in schema.items():
        if keyword in _UNENFORCED and value != _UNENFORCED[keyword]:
            raise ValueError(f"it uses {keyword}")
        if keyword in _KEYWORDS and not _is_well_formed(keyword, value):
            raise ValueError(f"{keyword} cannot be {value!r:.60}")
    checked = {keyword: value for keyword, value in schema.items() if keyword in _KEYWORDS}
    if "type" in checked:
        checked["type"] = sorted(types_of(checked, {}))
    return checked


def _is_well_formed(keyword: str, value: Any) -> bool:
    if type(value) not in _KEYWORDS[keyword]:
        return False
    if keyword == "type":
        names = [value] if isinstance(value, str) else value
        return bool(names) and all(name in _TYPES.values() for name in names)
    if keyword == "required":
        return all(isinstance(name, str) for name in value)
    return _KEYWORDS[keyword] != (int,) or value >= 0


def _resolve(reference: Any, root: Schema) -> Any:
    target: Any = root
    start, *steps = unquote(str(reference)).split("/")
    for step in steps:
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        step = step.replace("~1", "/").replace("~0", "~")
        target = target.get(step) if isinstance(target, dict) else None
    if start != "#" or target is None:
        raise ValueError(f"$ref {reference!r:.80} points at nothing inside the schema")
    return target


def _both(first: Schema, second: Schema) -> Schema:
    """The schema of the values that follow both."""
    both = first | second
    for keyword in first.keys() & second.keys():
        a, b = first[keyword], second[keyword]
        if keyword == "type":
            both[keyword] = sorted(_widened(a) & _widened(b))
        elif keyword == "enum":
            both[keyword] = [value for value in a if value in b]
        elif keyword == "required":
            both[keyword] = [*a, *b]
        elif keyword.startswith(("min", "max", "exclusive")):
            both[keyword] = max(a, b) if "min" in keyword.lower() else min(a, b)
        elif keyword in ("items", "additionalProperties"):
            both[keyword] = _all_of(a, b)
        elif keyword != "properties" and a != b:
            raise ValueError(f"it combines two settings of {keyword}")
    if first and second and "properties" in both:
        keys = [*first.get("properties", ()), *second.get("properties", ())]
        both["properties"] = {k: _all_of(_property(first, k), _property(second, k)) for k in keys}
    if "prefixItems" in both and any(
        "items" in s and "prefixItems" not in s for s in (first, second)
    ):
        raise ValueError("it combines items with another schema's prefixItems")
    return both


def _all_of(first: Any, second: Any) -> Any:
    if first is False or second is True:
        return first
    return second if first is True or second is False else {"allOf": [first, second]}


def _property(schema: Schema, key: str) -> Any:
    return schema.get("properties", {}).get(key, schema.get("additionalProperties", True))


def _widened(types: Collection[str]) -> set[str]:
    return {*types, "integer"} if "number" in types else set(types)


def _check_exclusive(parts: list[list[Schema]], root: Schema) -> None:
    """A grammar cannot tell that just one part fits, so no value may fit two."""
    for firsts, seconds in combinations(parts, 2):
        if not all(_are_exclusive(first, second, root) for first in firsts for second in seconds):
            raise ValueError("the parts of a oneOf must differ in a type or a constant; use anyOf")


def _are_exclusive(first: Schema, second: Schema, root: Schema) -> bool:
    shared = _widened(types_of(first, root)) & _widened(types_of(second, root))
    if "enum" in first and "enum" in second:
        return not any(value in second["enum"] for value in first["enum"])
    if shared != {"object"}:
        return not shared
    return any(
        all(
            _are_exclusive(a, b, root)
            for a in alternatives(_property(first, key), root)
            for b in alternatives(_property(second, key), root)
        )
        for key in first.get("required", [])
        if key in second.get("required", [])
    )
