"""What a chat request demands of the reply's form: tools, tool_choice and response_format."""

import re
from dataclasses import dataclass
from typing import Any

from webmoe.api.fields import Fields
from webmoe.errors import ParameterError
from webmoe.text.schema_parts import Schema

MAX_TOOLS = 128


@dataclass(frozen=True)
class Tool:
    path: str  # where the request has it, for errors
    name: str
    parameters: Schema
    strict: bool
    definition: dict[str, Any]  # what the template is shown


@dataclass(frozen=True)
class Structure:
    shown: tuple[Tool, ...]
    callable: tuple[Tool, ...]
    must_call: bool
    one_call: bool
    answer_schema: Schema | None

    @property
    def is_enforced(self) -> bool:
        strict = any(tool.strict for tool in self.callable)
        return strict or self.must_call or self.answer_schema is not None


def read_structure(request: Fields) -> Structure:
    tools = tuple(map(_read_tool, request.children("tools")))
    if len({tool.name for tool in tools}) < len(tools) or len(tools) > MAX_TOOLS:
        raise ParameterError("tools", f"must be at most {MAX_TOOLS}, each with a name of its own")
    one_call = not request.flag("parallel_tool_calls", True)
    schema = _read_response_format(request)

    if isinstance(request.get("tool_choice", "auto"), str):
        choice = request.choice("tool_choice", ["none", "auto", "required"], "auto")
        if choice == "required" and not tools:
            raise ParameterError("tool_choice", 'is "required", but there are no tools')
        tools = () if choice == "none" else tools
        return Structure(tools, tools, choice == "required", one_call and bool(tools), schema)

    named = request.child("tool_choice")
    named.choice("type", ["function"])
    function = named.child("function")
    chosen = tuple(tool for tool in tools if tool.name == function.string("name"))
    if not chosen:
        raise function.wrong("name", "the name of one of tools")
    function.finish()
    named.finish()
    return Structure(tools, chosen, must_call=True, one_call=True, answer_schema=schema)


def _read_tool(fields: Fields) -> Tool:
    fields.choice("type", ["function"])
    function = fields.child("function")
    name, strict = function.string("name"), function.flag("strict")
    if not re.fullmatch(r"[\w.-]{1,128}", name, re.ASCII):
        raise function.wrong("name", "up to 128 letters, digits, underscores, dots and hyphens")
    parameters = function.json_object("parameters")
    is_object = parameters.get("type", "object") == "object"
    if not is_object or not isinstance(parameters.get("properties", {}), dict):
        raise function.wrong("parameters", "the JSON schema of an object")
    function.string("description", "")
    shown = {key: value for key, value in fields.get("function").items() if key in function}
    if "parameters" in shown:
        shown["parameters"] = parameters
    function.finish()
    fields.finish()
    schema = {"type": "object", **(parameters or {"additionalProperties": False})}
    definition = {"type": "function", "function": shown}
    return Tool(function.name("parameters"), name, schema, strict, definition)


def _read_response_format(request: Fields) -> Schema | None:
    fields = request.child("response_format")
    default = None if "response_format" in request else "text"
    kind, schema = fields.choice("type", ["text", "json_object", "json_schema"], default), None
    if kind == "json_object":
        schema = fields.json_object("schema") or {"type": "object"}  # WebLLM puts a schema here
    if kind == "json_schema":
        inner = fields.child("json_schema")
        if "schema" not in inner:
            raise inner.wrong("schema", "a JSON schema")
        schema = inner.json_object("schema")
        inner.string("name", "")
        inner.string("description", "")
        inner.flag("strict")  # the schema is enforced either way
        inner.finish()
    fields.finish()
    return schema
