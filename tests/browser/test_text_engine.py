"""Requests against the real token loop, on a tiny model."""

import json

import pytest
from jsonschema import validate

import tiny

SCHEMA = {
    "type": "object",
    "properties": {"tag": {"type": "string", "maxLength": 4}, "ok": {"type": "boolean"}},
    "required": ["tag", "ok"],
}


@pytest.fixture(scope="module")
def seen(pyodide, serve_file):
    return pyodide.call(
        "checks.text_engine:converse", serve_file(tiny.build("llama").gguf()), SCHEMA
    )


def test_sampling_keeps_to_the_mask(seen):
    assert len(set(seen["json"])) > 1
    for text in seen["json"]:
        validate(json.loads(text), SCHEMA)


def test_a_stop_string_ends_the_job(seen):
    assert seen["stopped"] == seen["alone"][0].partition(seen["stop"])[0]


def test_stop_then_two_requests_at_once_give_the_answers_of_each_alone(seen):
    assert seen["alone"][0] != seen["alone"][1]
    assert seen["together"] == seen["alone"]


def test_a_full_context_ends_with_length(seen):
    assert seen["full"] == [96, "length"]
