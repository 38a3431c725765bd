"""Whatever a model picks among the tokens that the masks allow must be valid."""

import base64
import json
from decimal import Decimal

import pytest
from jsonschema import Draft202012Validator

from text_models import family_gguf, tool
from webmoe.text.string_rules import FORMATS

STRING, INTEGER = {"type": "string"}, {"type": "integer"}


def record(required=None, **properties):
    required = list(properties) if required is None else required
    return {"type": "object", "properties": properties, "required": required}


def strings(**keywords):
    return {"type": "string", **keywords}


SCHEMAS = {
    "object": {"type": "object"},
    "optional": record(["b", "undeclared"], a=INTEGER, b={"type": ["boolean", "null"]}, c=False),
    "keys": record(**{'a"\\': INTEGER, "é{}\n": {"enum": ['"', "🦊", 1.5, None, [1], {"k": 0}]}}),
    "map": {"type": "object", "additionalProperties": {"const": 3}},
    "lengths": record(
        a=strings(maxLength=0), b=strings(minLength=3, maxLength=5), c=strings(minLength=20)
    ),
    "patterns": record(
        a=strings(pattern=r'^[A-Z]{2}-\d{3,}(x|"y\\)?$'), b=strings(pattern=r".\S[^a-z][à-ü\s]+")
    ),
    "formats": record(**{name: strings(format=name) for name in FORMATS}),
    "arrays": record(
        a={"type": "array", "items": INTEGER, "minItems": 2, "maxItems": 3},
        b={"type": "array", "prefixItems": [STRING, INTEGER], "items": False},
        c={"type": "array", "maxItems": 1},
    ),
    "numbers": record(
        a={"type": "integer", "minimum": -12, "exclusiveMaximum": 103},
        b={"type": "number", "exclusiveMinimum": 0, "maximum": 0.25},
        c={"type": "number", "minimum": -1.5e-7, "maximum": -1e-7},
        d={"type": "integer", "maximum": -(2**53)},
    ),
    "recursive": {
        "$ref": "#/$defs/node",
        "$defs": {"node": record(next={"anyOf": [{"$ref": "#/$defs/node"}, {"type": "null"}]})},
    },
    "combined": {
        "allOf": [record(a={"type": "number", "minimum": 1}), record(a={**INTEGER, "maximum": 2})],
        "oneOf": [record(kind={"const": "x"}, x=STRING), record(kind={"enum": ["y", "z"]})],
    },
}
WEATHER = record(
    ["city", "unit"],
    note=strings(maxLength=4),
    city=STRING,
    unit={"enum": ["C", "1"]},
    days={"type": "array", "items": record(at={"type": "integer", "minimum": 0}, why=STRING)},
    exact={"type": "boolean"},
)
TOOLS = [tool("get-weather", WEATHER), tool("now", {})]
WITH_TOOLS = ["granite", "mistral", "qwen3", "qwen35", "lfm2", "gemma4", "harmony"]


@pytest.fixture
def run(pyodide):
    def call(check, family, *arguments):
        encoded = base64.b64encode(family_gguf(family)).decode()
        return pyodide.call(f"checks.text_checks:{check}", encoded, *arguments)

    return call


def following(schema):
    return {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}


def assert_valid(text, schema):
    checker = Draft202012Validator.FORMAT_CHECKER
    Draft202012Validator(schema, format_checker=checker).validate(json.loads(text))


@pytest.mark.parametrize("name", SCHEMAS)
def test_every_answer_follows_the_schema(run, name):
    choices = run("babble", "plain", following(SCHEMAS[name]), 4 if name == "formats" else 12)
    assert len({choice["message"]["content"] for choice in choices}) > 2
    for choice in choices:
        assert choice["finish_reason"] == "stop"
        assert_valid(choice["message"]["content"], SCHEMAS[name])


@pytest.mark.parametrize("family", ["mixtral", "qwen3", "qwen35", "gemma4", "harmony"])
def test_the_model_may_reason_before_its_json(run, family):
    request = {"response_format": {"type": "json_object", "schema": json.dumps(WEATHER)}}
    choices = run("babble", family, request | {"enable_thinking": family != "mixtral"}, 8)
    for choice in choices:
        assert_valid(choice["message"]["content"], WEATHER)
    assert any("reasoning_content" in c["message"] for c in choices) == (family != "mixtral")


@pytest.mark.parametrize("family", WITH_TOOLS)
def test_a_required_call_is_made_with_valid_arguments(run, family):
    called = set()
    for choice in run("babble", family, {"tools": TOOLS, "tool_choice": "required"}, 12):
        assert (choice["finish_reason"], choice["message"]["content"]) == ("tool_calls", None)
        for call in (call["function"] for call in choice["message"]["tool_calls"]):
            called.add(call["name"])
            assert_valid(call["arguments"], {"const": {}} if call["name"] == "now" else WEATHER)
    assert called == {"get-weather", "now"}


def test_a_named_tool_is_called_once_even_if_its_schema_cannot_be_enforced(run):
    tools = [*TOOLS, tool("odd", record(n={"multipleOf": 2}))]
    request = {"tools": tools, "tool_choice": {"type": "function", "function": {"name": "odd"}}}
    for choice in run("babble", "granite", request, 4):
        assert [call["function"]["name"] for call in choice["message"]["tool_calls"]] == ["odd"]


def test_a_strict_tool_may_be_left_alone_but_not_misused(run):
    call = '<tool_call>\n{"name": "add", "arguments": {"n": %s}}\n</tool_call>'
    replies = ["No need.", "Sure.\n" + call % 1, call % '"1"']
    request = {"tools": [tool("add", record(n=INTEGER), strict=True)]}
    assert run("allows", "qwen3", request, replies) == [True, True, False]
    call = '<tool_call>[{"name": "add", "arguments": {"n": %s}}]'  # no token of Granite's
    replies = ["<<tool_<tool_call", call % 1, call % '"1"', "Sure. " + call % 1]
    assert run("allows", "granite", request, replies) == [True, True, False, False]


@pytest.mark.parametrize(
    ("schema", "texts"),
    [
        (
            {"type": "integer", "minimum": -12, "exclusiveMaximum": 103},
            [str(number) for number in range(-15, 112)],
        ),
        (
            {"type": "number", "exclusiveMinimum": -0.5, "maximum": 1.25},
            [str(Decimal(number) / 100) for number in range(-60, 140, 5)] + ["1.250", "1.2501"],
        ),
        (
            strings(minLength=2, maxLength=4),
            [
                json.dumps(t[:n], ensure_ascii=False)
                for t in ("the router", 'é"🦊\nab')
                for n in range(7)
            ],
        ),
        (
            strings(pattern="^https?://", maxLength=12),
            ['"http://"', '"https://a.no"', '"https://ab.no"', '"ftp://a.no"'],
        ),
        (
            {"enum": [1, 2, 3, "a", "bb", "cc", None], "exclusiveMinimum": 1, "maximum": 2}
            | {"minLength": 2, "pattern": "[ab]"},
            ["1", "2", "3", '"a"', '"bb"', '"cc"', "null"],
        ),
        (
            record(["b"], a=INTEGER, b=STRING, c=INTEGER),
            ['{"b": "\\u00e9</s>"}', '{"a": 1, "b": "", "c": 2}', '{"a": 1}', '{"b": 1}', "{}"],
        ),
    ],
)
def test_valid_values_are_not_left_out(run, schema, texts):
    expected = [Draft202012Validator(schema).is_valid(json.loads(text)) for text in texts]
    assert run("allows", "plain", following(schema), texts) == expected


def test_no_special_token_can_stand_inside_a_string(run):
    replies = ['"<tool>"', '"<|im_start|>"', '"<think>"', '"<|im_end|>"']
    assert run("allows", "qwen3", following(STRING), replies) == [True, False, False, False]


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"type": "text"}, "type cannot be 'text'"),
        ({"type": "array", "uniqueItems": True}, "uniqueItems"),
        (record(a={"not": STRING}), "uses not"),
        (strings(pattern="(?=a)"), "look-around"),
        (strings(pattern="("), "pattern cannot be read"),
        (strings(format="colour"), "'colour'"),
        ({"$ref": "other.json#/a"}, "points at nothing"),
        ({"$ref": "#"}, "nested too deeply"),
        ({"oneOf": [INTEGER, {"type": "number"}]}, "oneOf"),
        ({"type": "integer", "minimum": 0.2, "maximum": 0.8}, "no number"),
        ({"type": "array", "minItems": 10**9}, "more than"),
        ({"enum": []}, "no value fits"),
        ({"enum": [[1], [1, 2]], "minItems": 2}, "minItems beside an enum"),
    ],
)
def test_a_schema_that_cannot_be_enforced_is_refused(run, schema, cause):
    refusal = run("babble", "plain", following(schema), 1)
    assert refusal["code"] == "unsupported-schema"
    assert cause in refusal["message"]
