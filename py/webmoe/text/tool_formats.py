"""How each family spells a tool call: reading one, and the grammar that forces one."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from webmoe.text.reader import Call
from webmoe.text.schema import SchemaRules
from webmoe.text.schema_parts import Schema, has_type, types_of
from webmoe.text.syntaxes import BARE, GEMMA, JSON, PYTHON

type Schemas = Mapping[str, Schema]  # each tool's parameters, by its name

_PYTHON_CONSTANTS = {"True": "true", "False": "false", "None": "null"}


class ToolFormat(ABC):
    openers: tuple[str, ...] = ()
    # Plain text, which the model may merely be quoting, so it counts only where the answer begins.
    leading_openers: tuple[str, ...] = ()
    closers: tuple[str, ...] = ()  # none: the calls run to the end of the turn
    # The grammar of several calls is: before, the calls with `between` them, after.
    before, between, after = "", "", ""

    @property
    def markers(self) -> tuple[str, ...]:
        return (*self.openers, *self.leading_openers, *self.closers)

    def read(self, body: str, tools: Schemas) -> list[Call]:
        """The calls between an opener and its closer; none unless all are well formed."""
        try:
            calls = list(self._read(body.strip(), tools))
            json.dumps(calls, allow_nan=False)
            known = all(call.name in tools and isinstance(call.arguments, dict) for call in calls)
        except ValueError, LookupError, TypeError, AttributeError, SyntaxError, RecursionError:
            return []
        return calls if known else []

    @abstractmethod
    def _read(self, body: str, tools: Schemas) -> Iterator[Call]: ...

    @abstractmethod
    def call_rule(self, name: str, rules: SchemaRules) -> str:
        """The grammar of one call, whose arguments follow the schema in `rules`."""

    def write(self, calls: Sequence[Mapping[str, Any]]) -> str:
        """For a template that does not write calls itself."""
        return self.before + self.between.join(map(self._write, calls)) + self.after

    def _write(self, call: Mapping[str, Any]) -> str:
        return json.dumps(call, ensure_ascii=False)


class JsonCalls(ToolFormat):
    """`{"name": "f", "arguments": {...}}`"""

    def _read(self, body: str, tools: Schemas) -> Iterator[Call]:
        calls = json.loads(body, strict=False)
        for call in calls if isinstance(calls, list) else [calls]:
            # Granite leaves out the name where there is only one tool.
            only = len(tools) == 1 and list(call) == ["arguments"]
            name = next(iter(tools)) if only else call["name"]
            arguments = call.get("arguments", call.get("parameters", {}))
            yield Call(name, json.loads(arguments) if isinstance(arguments, str) else arguments)

    def call_rule(self, name: str, rules: SchemaRules) -> str:
        opening = rules.grammar.literal(f'{{"name": "{name}", "arguments": ')
        return f'{opening} {rules.value(JSON)} "}}"'


class HermesCalls(JsonCalls):
    """Qwen3 and Granite 4: each call between tags of its own."""

    openers, closers = ("<tool_call>",), ("</tool_call>",)
    before, between, after = "<tool_call>\n", "\n</tool_call>\n<tool_call>\n", "\n</tool_call>"


class GraniteCalls(JsonCalls):
    """Granite 3: a list. The small models also spell the opener without its bars."""

    openers, leading_openers = ("<|tool_call|>",), ("<tool_call>",)
    before, between, after = "<|tool_call|>[", ", ", "]"


class MistralCalls(JsonCalls):
    openers = ("[TOOL_CALLS]",)
    before, between, after = "[TOOL_CALLS][", ", ", "]"


class HarmonyCalls(ToolFormat):
    """gpt-oss: the name is in a message's header, and the arguments are its body."""

    def _read(self, body: str, tools: Schemas) -> Iterator[Call]:
        name, _, arguments = body.partition(" ")
        yield Call(name, json.loads(arguments, strict=False))

    def call_rule(self, name: str, rules: SchemaRules) -> str:
        header = f"<|channel|>commentary to=functions.{name} <|constrain|>json<|message|>"
        return f"{rules.grammar.markup(header)} {rules.value(JSON)}"


class XmlCalls(HermesCalls):
    """Qwen3.5 and Qwen3-Coder: `<function=f><parameter=city>Oslo</parameter></function>`"""

    def _read(self, body: str, tools: Schemas) -> Iterator[Call]:
        function = re.fullmatch(r"<function=([^>]+)>(.*)</function>", body, re.DOTALL)
        if function is None:
            raise ValueError(body)
        *parameters, rest = function[2].split("</parameter>")
        if rest.strip():
            raise ValueError(rest)
        schema, arguments = tools[function[1]], {}
        for parameter in parameters:
            _, key, text = re.split(r"^\s*<parameter=([^>]+)>\n?", parameter)
            types = types_of(schema.get("properties", {}).get(key, {}), schema)
            arguments[key] = _typed(text.removesuffix("\n"), types)
        yield Call(function[1], arguments)

    def call_rule(self, name: str, rules: SchemaRules) -> str:
        members = rules.members(BARE, "<parameter={}>\n", "", "\n</parameter>\n")
        return f'{rules.grammar.literal(f"<function={name}>")} "\\n" {members} "</function>"'


def _typed(text: str, types: Collection[str]) -> Any:
    """Strings are not quoted, so only the schema tells 42 from "42"."""
    try:
        value = json.loads(_PYTHON_CONSTANTS.get(text.strip(), text))
    except ValueError:
        return text
    fits = not isinstance(value, str) and has_type(value, types)
    return value if fits or "string" not in types else text


class PythonCalls(ToolFormat):
    """LFM2: `[f(city="Oslo", days=2)]`"""

    openers, closers = ("<|tool_call_start|>",), ("<|tool_call_end|>",)
    before, between, after = "<|tool_call_start|>[", ", ", "]<|tool_call_end|>"

    def _read(self, body: str, tools: Schemas) -> Iterator[Call]:
        from ast import literal_eval

        def as_json(match: re.Match[str]) -> str:
            if string := match["string"]:
                return json.dumps(literal_eval(string.replace("\n", "\\n")))
            if match["then"] == "(":
                return f'{{"name": "{match["word"]}", "arguments": {{'
            if match["then"] == "=":
                return f'"{match["word"]}":'
            return "}}" if match[0] == ")" else _PYTHON_CONSTANTS.get(match[0], match[0])

        string = r"""(?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
        pattern = string + r"|(?P<word>[\w.$-]+)(?:\s*(?P<then>[(=]))?|\)"
        return JsonCalls()._read(re.sub(pattern, as_json, body, flags=re.DOTALL), tools)

    def call_rule(self, name: str, rules: SchemaRules) -> str:
        return f'{rules.grammar.literal(name + "(")} {rules.members(PYTHON, "{}=", ", ")} ")"'

    def _write(self, call: Mapping[str, Any]) -> str:
        arguments = (
            f"{key}={json.dumps(value, ensure_ascii=False) if isinstance(value, str) else value}"
            for key, value in call["arguments"].items()
        )
        return f"{call['name']}({', '.join(arguments)})"


class GemmaCalls(ToolFormat):
    """Gemma 4: `call:f{city:<|"|>Oslo<|"|>,days:2}`"""

    openers, closers = ("<|tool_call>",), ("<tool_call|>",)
    before, between, after = "<|tool_call>", "<tool_call|><|tool_call>", "<tool_call|>"

    @property
    def markers(self) -> tuple[str, ...]:
        return (*super().markers, GEMMA.quote)

    def _read(self, body: str, tools: Schemas) -> Iterator[Call]:
        def as_json(match: re.Match[str]) -> str:
            word = match[1].strip()
            if word and match[2]:
                return json.dumps(word) + ":"
            return _PYTHON_CONSTANTS.get(word, match[0])  # its template writes null as None

        _, name, arguments = re.split(r"^call:([^{]+)", body)
        parts = arguments.split(GEMMA.quote)
        parts[0::2] = [re.sub(r"([^][{},:]+)(:?)", as_json, part) for part in parts[0::2]]
        parts[1::2] = map(json.dumps, parts[1::2])
        yield Call(name.strip(), json.loads("".join(parts)))

    def call_rule(self, name: str, rules: SchemaRules) -> str:
        return f"{rules.grammar.literal('call:' + name)} {rules.value(GEMMA)}"


def tool_format_of(template: str, specials: Collection[str]) -> ToolFormat | None:
    """Templates do not name their format, but they spell it out."""
    if not re.search(r"\btools\b", template):
        return None
    if "<|tool_call>" in template:
        return GemmaCalls()
    if "<tool_call>" in template and "<arg_key>" not in template:
        return XmlCalls() if "<function=" in template else HermesCalls()
    if "<|tool_call|>" in template:
        return GraniteCalls()
    if "[TOOL_CALLS]" in template and "[ARGS]" not in template:
        return MistralCalls()
    return PythonCalls() if "<|tool_call_start|>" in specials else None
