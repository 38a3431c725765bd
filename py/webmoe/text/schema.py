"""The grammar of the values that a JSON schema allows, in any of the models' syntaxes.

Every value of the grammar is valid, though a few valid ones are left out: properties come in the
schema's order, on one line. A keyword that cannot be enforced is refused. XGrammar's own converter
is not used, for it passes over such keywords, knows only JSON, and lets patterns break a string.
"""

import json
from collections.abc import Iterator
from typing import Any

from webmoe.errors import WebmoeError
from webmoe.text.ebnf import Grammar
from webmoe.text.number_rules import number_rule
from webmoe.text.schema_parts import Schema, alternatives, has_type, meets_limits, types_of
from webmoe.text.string_rules import string_rule
from webmoe.text.syntaxes import BARE, JSON, Syntax


class SchemaRules:
    def __init__(self, grammar: Grammar, root: Schema, path: str) -> None:
        self.grammar = grammar
        self._root = root
        self._path = path

    def value(self, syntax: Syntax) -> str:
        try:
            return self._value(self._root, syntax)
        except (ValueError, RecursionError) as error:
            raise self._refusal(error) from None

    def members(self, syntax: Syntax, opening: str, between: str, closing: str = "") -> str:
        """The root object's members without its braces. `opening` has {} where the key goes."""
        try:
            return self.grammar.choice(
                self._members(schema, syntax, (opening, between, closing))
                for schema in alternatives(self._root, self._root)
            )
        except (ValueError, RecursionError) as error:
            raise self._refusal(error) from None

    def _refusal(self, error: Exception) -> WebmoeError:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        return WebmoeError(
            "unsupported-schema",
            f"The schema in {self._path} cannot be enforced: {cause}. "
            "docs/requests.md lists what can be.",
        )

    def _value(self, schema: Any, syntax: Syntax) -> str:
        def body() -> str:
            plain = alternatives(schema, self._root)
            options = [option for each in plain for option in self._options(each, syntax)]
            if not options:
                raise ValueError(f"no value fits {json.dumps(schema):.80}")
            return " | ".join(options)

        return self.grammar.named((self._path, json.dumps(schema), syntax), body)

    def _options(self, schema: Schema, syntax: Syntax) -> Iterator[str]:
        grammar, types = self.grammar, types_of(schema, self._root)
        if "enum" in schema:
            values = [value for value in schema["enum"] if has_type(value, types)]
            yield from (self._constant(v, syntax) for v in values if meets_limits(v, schema))
            return
        inner = JSON if syntax is BARE else syntax
        if "object" in types:
            key = '"{}"' if inner.quoted_keys else "{}"
            yield f'"{{" {self._members(schema, inner, (key + inner.colon, inner.comma, ""))} "}}"'
        if "array" in types:
            yield f'"[" {self._items(schema, inner)} "]"'
        if "string" in types:
            yield string_rule(grammar, schema, syntax)
        if types & {"number", "integer"}:
            yield number_rule(grammar, schema, whole="number" not in types)
        constants = [value for value in (True, False, None) if has_type(value, types)]
        yield from (self._constant(value, syntax) for value in constants)

    def _constant(self, value: Any, syntax: Syntax) -> str:
        if isinstance(value, str) and not syntax.escapes:
            quote = self.grammar.markup(syntax.quote)
            return f"{quote} {self.grammar.literal(value)} {quote}"
        if value is None or isinstance(value, bool):
            return self.grammar.literal(syntax.constants[(True, False, None).index(value)])
        return self.grammar.literal(json.dumps(value, ensure_ascii=False))

    def _items(self, schema: Schema, syntax: Syntax) -> str:
        grammar, comma = self.grammar, self.grammar.literal(syntax.comma)
        prefix, item = schema.get("prefixItems", []), schema.get("items", True)
        least, most = schema.get("minItems", 0), schema.get("maxItems")
        if item is False:
            most = len(prefix) if most is None else min(most, len(prefix))
        if most is not None and least > most:
            raise ValueError("minItems is more than can be")
        if most == 0:
            return '""'
        first = [self._value(each, syntax) for each in prefix[:most] or [item]]
        rule = f" {comma} ".join(first)
        if most != len(first):
            more = f"{comma} {self._value(item, syntax)}"
            rule += " " + grammar.repeat(
                [more], max(0, least - len(first)), most and most - len(first)
            )
        return rule if least or prefix else f"({rule})?"

    def _members(self, schema: Schema, syntax: Syntax, layout: tuple[str, str, str]) -> str:
        grammar = self.grammar
        opening, between, closing = layout[0], *map(grammar.literal, layout[1:])
        required, other = schema.get("required", []), schema.get("additionalProperties", True)
        properties = dict(schema.get("properties", {}))
        properties |= {key: other for key in required if key not in properties}
        if not properties and other is not False and "properties" not in schema:
            before, after = map(grammar.literal, opening.split("{}"))
            is_quoted = opening.startswith('"')
            key = r'[^"\\\u0000-\u001f]*' if is_quoted else "[a-zA-Z_] [a-zA-Z0-9_]*"
            member = grammar.rule(f"{before} {key} {after} {self._value(other, syntax)} {closing}")
            return f"({member} ({between} {member})*)?"

        # Built from the end: what may come from here on, at the start and after a member.
        at_start = after_member = '""'
        for key, subschema in reversed(properties.items()):
            if subschema is False and key not in required:
                continue
            spelled = json.dumps(key, ensure_ascii=False)[1:-1] if opening[0] == '"' else key
            label = grammar.literal(opening.format(spelled))
            member = f"{label} {self._value(subschema, syntax)} {closing} {after_member}"
            may_skip = key not in required
            at_start = grammar.choice([member, *[at_start] * may_skip])
            after_member = grammar.choice([f"{between} {member}", *[after_member] * may_skip])
        return at_start
