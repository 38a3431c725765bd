"""From a model's tokens to content, reasoning and tool calls."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from text_models import answer, chat_saying, family_text, tool
from webmoe.text.scanner import StopStrings

PROPERTIES = {
    "city": {"type": "string"},
    "code": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    "days": {"type": "integer"},
    "hourly": {"type": "boolean"},
    "near": {"type": "object"},
}
TOOLS = [tool("get-weather", {"type": "object", "properties": PROPERTIES}), tool("now", {})]
ARGUMENTS = {
    "city": 'Tromsø, "N":\n(a=1)',
    "code": "42",
    "days": -2,
    "hourly": True,
    "near": {"km": [1.5, None]},
}
WEATHER = json.dumps({"name": "get-weather", "arguments": ARGUMENTS})
NOW = '{"name": "now", "arguments": {}}'
TWO_CALLS = {
    "granite": f"<|tool_call|>[{WEATHER}, {NOW}]",
    "mistral": f"[TOOL_CALLS] [{WEATHER}, {NOW}]",
    "qwen3": f"<tool_call>\n{WEATHER}\n</tool_call>\n<tool_call>\n{NOW}\n</tool_call>",
    "qwen35": "</think>\n\n<tool_call>\n<function=get-weather>\n"
    '<parameter=city>\nTromsø, "N":\n(a=1)\n</parameter>\n<parameter=code>\n42\n</parameter>\n'
    "<parameter=days>\n-2\n</parameter>\n<parameter=hourly>\nTrue\n</parameter>\n"
    '<parameter=near>\n{"km": [1.5, null]}\n</parameter>\n</function>\n</tool_call>\n'
    "<tool_call>\n<function=now>\n</function>\n</tool_call>",
    "lfm2": '<|tool_call_start|>[get-weather(city=\'Tromsø, "N":\\n(a=1)\', code="42", days=-2, '
    "hourly=True, near={'km': [1.5, None]}), now()]<|tool_call_end|>",
    "gemma4": '<|tool_call>call:get-weather{city:<|"|>Tromsø, "N":\n(a=1)<|"|>,code:<|"|>42<|"|>,'
    "days:-2,hourly:true,near:{km:[1.5,None]}}<tool_call|><|tool_call>call:now{}<tool_call|>"
    "<|tool_response>",
    "harmony": "<|channel|>commentary to=functions.get-weather <|constrain|>json<|message|>"
    f"{json.dumps(ARGUMENTS)}<|end|><|start|>assistant to=functions.now<|channel|>commentary json"
    "<|message|>{}<|call|>",
}


def reply_to(family, said, **request):
    """(content, reasoning, calls, finish reason), the same streamed or not, at any batch size."""
    [choice] = answer(chat_saying(family, said, batch=1000), **request)["choices"]
    message = choice["message"]
    whole = (
        message["content"] or "",
        message.get("reasoning_content", ""),
        [call["function"] for call in message.get("tool_calls", [])],
        choice["finish_reason"],
    )
    for batch in (1, 3):
        chunks = answer(chat_saying(family, said, batch=batch), **request, stream=True)
        choices = [chunk["choices"][0] for chunk in chunks]
        deltas = [each["delta"] for each in choices]
        calls = [call for delta in deltas for call in delta.get("tool_calls", [])]
        assert whole == (
            "".join(delta.get("content", "") for delta in deltas),
            "".join(delta.get("reasoning_content", "") for delta in deltas),
            [call["function"] for call in calls],
            choices[-1]["finish_reason"],
        )
        assert [call["index"] for call in calls] == list(range(len({c["id"] for c in calls})))
        assert [id_ for each in choices for id_ in each["token_ids"]] == choice["token_ids"]
    return whole


@pytest.mark.parametrize("family", ["plain", "mixtral", "gemma4"])
def test_a_character_that_spans_tokens_is_never_streamed_in_parts(family):
    assert len(family_text(family).tokenize("🦊")) >= 4
    assert reply_to(family, "日本 🦊!") == ("日本 🦊!", "", [], "stop")
    assert reply_to(family, "🦊🦊", max_tokens=7) == ("🦊", "", [], "length")


@pytest.mark.parametrize(
    ("stop", "content"),
    [
        ("router reads", "The "),  # spans tokens
        ("oute", "The r"),  # lies inside one
        ("the hi", "The router reads "),  # ends inside one
        ("🦊", "The router reads the hidden "),
        (["reads the hidden", "the"], "The router reads "),
        (" state!", "The router reads the hidden 🦊 state"),  # never completed
    ],
)
def test_a_stop_string_cuts_exactly(stop, content):
    said = "The router reads the hidden 🦊 state"
    assert reply_to("plain", said, stop=stop) == (content, "", [], "stop")


def test_usage_ends_at_the_token_that_completes_the_stop_string():
    response = answer(chat_saying("plain", "The router reads the state", batch=99), stop=" reads")
    ids = family_text("plain").tokenize("The router reads")
    assert response["choices"][0]["token_ids"] == ids
    assert response["usage"]["completion_tokens"] == len(ids)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.text("ab", max_size=4)), st.lists(st.text("ab", min_size=1), min_size=1, max_size=3)
)
def test_stop_strings_do_not_depend_on_how_the_text_is_cut(pieces, stops):
    text, scanner = "".join(pieces), StopStrings(stops)
    shown = "".join(map(scanner.feed, pieces)) + scanner.feed("", ended=True)
    matches = (re.search(f"({'|'.join(stops)})$", text[:end]) for end in range(len(text) + 1))
    first = next(filter(None, matches), None)
    assert shown == (text[: first.start()] if first else text)


def test_a_stop_string_does_not_apply_to_reasoning():
    said = "<think>one. two</think>three. four"
    assert reply_to("qwen3", said, stop=".") == ("three", "one. two", [], "stop")


@pytest.mark.parametrize(
    ("family", "said"),
    [
        ("qwen3", "<think>\nIf 1 < 2,\n\nyes.\n</think>\n\nYes."),
        ("qwen35", "If 1 < 2,\n\nyes.\n</think>\n\nYes."),
        ("gemma4", "<|channel>thought\nIf 1 < 2,\n\nyes.\n<channel|>Yes."),
        (
            "harmony",
            "<|channel|>analysis<|message|>If 1 < 2,\n\nyes.<|end|>"
            "<|start|>assistant<|channel|>final<|message|>Yes.",
        ),
    ],
)
def test_reasoning_comes_apart_from_the_answer(family, said):
    thought = "If 1 < 2,\n\nyes."
    assert reply_to(family, said, enable_thinking=True) == ("Yes.", thought, [], "stop")
    cut = len(family_text(family).tokenizer.encode_markup(said.partition("2")[0] + "2"))
    expected = ("", "If 1 < 2", [], "length")
    assert reply_to(family, said, enable_thinking=True, max_tokens=cut) == expected


@pytest.mark.parametrize("family", TWO_CALLS)
def test_tool_calls_in_each_format(family):
    content, _, calls, finish = reply_to(family, TWO_CALLS[family], tools=TOOLS)
    assert (content, finish) == ("", "tool_calls")
    read = [(call["name"], json.loads(call["arguments"])) for call in calls]
    assert read == [("get-weather", ARGUMENTS), ("now", {})]
    only = reply_to(family, TWO_CALLS[family], tools=TOOLS, parallel_tool_calls=False)
    assert only[2:] == (calls[:1], "tool_calls")


def test_text_before_a_call_is_kept():
    said = f"Let me look.\n\n<tool_call>{NOW}</tool_call>"
    calls = [{"name": "now", "arguments": "{}"}]
    assert reply_to("qwen3", said, tools=TOOLS) == ("Let me look.", "", calls, "tool_calls")


@pytest.mark.parametrize("request_", [{}, {"tools": TOOLS, "tool_choice": "none"}])
def test_without_tools_a_call_is_text(request_):
    assert reply_to("qwen3", TWO_CALLS["qwen3"], **request_) == (TWO_CALLS["qwen3"], "", [], "stop")


@pytest.mark.parametrize(
    ("family", "said"),
    [
        ("qwen3", 'a \n<tool_call>{"name": "now", </tool_call> b'),
        ("qwen3", '<tool_call>{"name": "unknown", "arguments": {}}</tool_call>'),
        ("qwen3", '<tool_call>{"name": "now", "arguments": [1]}</tool_call>'),
        ("qwen3", '<tool_call>{"name": "now", "arguments": {"a": NaN}}</tool_call>'),
        ("qwen3", "<tool_call>" + "[" * 2000),
        ("qwen3", "a </think> b <think> c </tool_call> <tool_"),
        ("qwen3", " <thin"),
        ("qwen35", "<tool_call><function=now>stray</function></tool_call>"),
        ("granite", "<|tool_call|>[]"),
        ("granite", '<|tool_call|>["now"]'),
        ("lfm2", "<|tool_call_start|>[now(1)]<|tool_call_end|>"),
        ("lfm2", "<|tool_call_start|>[now(a=open('x'))"),
        ("gemma4", '<|tool_call>call:now{a:<|"|>open}<tool_call|>'),
        ("harmony", "No header at all."),
        ("harmony", "<|channel|>final Forgot the message token."),
        ("harmony", "<|channel|>poetry<|message|>Roses."),
        ("harmony", "<|channel|>commentary to=functions.now<|message|>{oops"),
        ("harmony", "<|channel|>analysis to=python<|message|>print(1)"),
    ],
)
def test_malformed_markup_is_shown_as_text(family, said):
    switch = {"enable_thinking": False} if family == "qwen35" else {}
    assert reply_to(family, said, tools=TOOLS, **switch) == (said, "", [], "stop")


@pytest.mark.parametrize(
    ("family", "said", "content"),
    [
        ("qwen3", "<think>It is 4.", "<think>It is 4."),
        ("qwen35", "It is 4.", "It is 4."),
        ("harmony", "<|channel|>analysis<|message|>It is 4.", "It is 4."),
    ],
)
def test_reasoning_that_is_never_closed_is_also_the_answer(family, said, content):
    assert reply_to(family, said) == (content, "It is 4.", [], "stop")


@pytest.mark.parametrize(
    ("family", "end"),
    [("gemma4", "<|tool_response>"), ("gemma4", "<|im_end|>"), ("harmony", "<|call|>")],
)
def test_every_end_of_turn_token_ends_the_reply(family, end):
    assert reply_to(family, f"Done{end} more") == ("Done", "", [], "stop")


@pytest.mark.parametrize("family", ["qwen3", "granite", "gemma4", "harmony"])
def test_markup_that_the_model_only_quotes_is_text(family):
    quoted = "<think>a</think>" + TWO_CALLS[family]
    said = family_text(family).tokenizer.escape(quoted)
    assert reply_to(family, said, tools=TOOLS) == (quoted, "", [], "stop")


def test_granites_plain_opener_counts_only_where_the_answer_begins():
    """So it does in vLLM's parser. The real token counts anywhere."""
    call, calls = f"<tool_call>[{NOW}]", [{"name": "now", "arguments": "{}"}]
    quoted = f"The page says: {call}"
    assert reply_to("granite", f"\n{call}", tools=TOOLS) == ("", "", calls, "tool_calls")
    assert reply_to("granite", quoted, tools=TOOLS) == (quoted, "", [], "stop")
    said = f"{quoted} <|tool_call|>[{NOW}]"
    assert reply_to("granite", said, tools=TOOLS) == (quoted, "", calls, "tool_calls")


@pytest.mark.parametrize(
    ("said", "request_"),
    [
        (f"<tool_call>[{NOW}]", {}),
        (f"<tool_call>[{NOW}]", {"tools": TOOLS, "tool_choice": "none"}),
        (f"<tool_call>[{NOW}]", {"tools": TOOLS[:1]}),
        (f"<tool_call>[{NOW}] is how a call looks.", {"tools": TOOLS}),
        ("<tool_call> opens a call.", {"tools": TOOLS}),
    ],
)
def test_granites_plain_opener_is_text_unless_only_a_call_of_an_offered_tool_follows(
    said, request_
):
    assert reply_to("granite", said, **request_) == (said, "", [], "stop")


def test_a_call_without_a_name_goes_to_the_only_tool():
    said = '<tool_call>[{"arguments": {}}]'
    assert reply_to("granite", said, tools=TOOLS[1:])[2] == [{"name": "now", "arguments": "{}"}]
    assert reply_to("granite", said, tools=TOOLS)[:3] == (said, "", [])
