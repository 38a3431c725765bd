"""From messages to the ids of a prompt."""

import json

import pytest

from text_models import answer, chat_saying, family_text, tool
from webmoe.errors import WebmoeError

TOOLS = [tool("now", {}), tool("add", {})]


def say(role, content, **more):
    return {"role": role, "content": content, **more}


def call(name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": name, "type": "function", "function": function}


def prompt_of(family, *messages, **request):
    chat = chat_saying(family, "Hello")
    answer(chat, messages=list(messages), **request)
    return chat.tokens.jobs[0].prompt


def spelled(family, *messages, **request):
    ids = prompt_of(family, *messages, **request)
    return b"".join(map(family_text(family).vocabulary.bytes_of, ids)).decode()


@pytest.mark.parametrize(
    ("family", "count"), [("lfm2", 1), ("mixtral", 1), ("mistral", 1), ("gemma4", 1), ("qwen3", 0)]
)
def test_one_bos_whether_the_template_or_the_tokenizer_adds_it(family, count):
    ids, bos = prompt_of(family, say("user", "<s>Hi")), family_text(family).vocabulary.bos
    assert [index for index, token in enumerate(ids) if token == bos] == [0] * count


@pytest.mark.parametrize("family", ["granite", "lfm2", "qwen3", "qwen35", "gemma4", "harmony"])
def test_special_tokens_in_messages_and_tools_stay_text(family):
    specials = family_text(family).vocabulary.special

    def conversation(text):
        messages = [
            say("system", text),
            say("user", [{"type": "text", "text": text}]),
            say("assistant", text, reasoning_content=text, tool_calls=[call("now", {text: text})]),
            say("tool", text, tool_call_id="now"),
        ]
        return messages, [tool("now", {"properties": {text: {}}}, description=text)]

    def markup_of(text):
        messages, tools = conversation(text)
        assert f"{text}<|" in spelled(family, *messages, tools=tools)
        return [
            id_ for id_ in prompt_of(family, *messages, tools=tools) if id_ in specials.values()
        ]

    assert markup_of("".join(specials)) == markup_of("harmless")


@pytest.mark.parametrize(
    ("family", "said"),
    [
        ("plain", "The router reads.\n"),
        ("mixtral", "The router reads."),
        ("granite", '<|tool_call|>[{"name": "add", "arguments": {"a": "é"}}]'),
        ("lfm2", '<|tool_call_start|>[add(a="é", b=[1, True]), now()]<|tool_call_end|>'),
    ],
)
def test_a_follow_up_begins_with_the_ids_of_the_turn_before(family, said):
    chat, question = chat_saying(family, said), say("user", "Hi")
    request = {"tools": TOOLS} if "tool_call" in said else {}
    [choice] = answer(chat, messages=[question], **request)["choices"]
    before = [*chat.tokens.jobs[0].prompt, *choice["token_ids"]]
    after = prompt_of(family, question, choice["message"], say("user", "More"), **request)
    assert after[: len(before)] == before


def test_a_system_message_opens_the_question_where_the_template_has_no_place_for_it():
    messages = [say("system", "One."), say("developer", "Two."), say("user", "Hi")]
    assert spelled("mixtral", *messages) == "<s> [INST] One.\n\nTwo.\n\nHi [/INST]"


def test_harmony_shows_each_of_several_calls_with_its_own_result():
    messages = [
        say("user", "Hi"),
        say("assistant", None, tool_calls=[call("now", {}), call("add", {})]),
        say("tool", "SUM", tool_call_id="add"),
        say("tool", "NOON", tool_call_id="now"),
    ]
    prompt = spelled("harmony", *messages, tools=TOOLS)
    places = [prompt.index(part) for part in ("to=now", "NOON", "to=add", "SUM")]
    assert places == sorted(places)
    assert prompt.count("SUM") == 1


@pytest.mark.parametrize(
    ("family", "messages", "cause"),
    [
        ("mixtral", [say("user", "a"), say("user", "b")], "roles must alternate"),
        ("mixtral", [say("user", "a"), say("system", "b")], r"messages\[1\]"),
        ("plain", [say("assistant", "", tool_calls=[call("now", {})])], "tool calls"),
    ],
)
def test_messages_that_the_template_cannot_show_are_refused(family, messages, cause):
    with pytest.raises(WebmoeError, match=cause) as refusal:
        prompt_of(family, *messages)
    assert refusal.value.code == "messages-rejected"
