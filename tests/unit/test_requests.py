"""OpenAI's requests and responses, over a scripted token loop."""

import asyncio

import pytest
from openai.types import Completion
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from checks.text_script import Scripted
from text_models import answer, chat_saying, family_text, tool
from webmoe.api.completions import Completions
from webmoe.api.options import chat_sampling
from webmoe.decode.job import Sampling
from webmoe.errors import WebmoeError

HI = [{"role": "user", "content": "Hi"}]
TOOLS = [tool("now", {})]
CALL = '<think>a</think>b<tool_call>{"name": "now", "arguments": {}}</tool_call>'


def completions(family, said=" reads the hidden state", **options):
    text = family_text(family)
    return Completions(text, Scripted(text, text.tokenize(said) * 50, **options), "test-model")


def job_for(family="plain", **request):
    chat = chat_saying(family, "Hello")
    answer(chat, **request)
    return chat.tokens.jobs[0]


def prompt_for(family, **request):
    return b"".join(
        map(family_text(family).vocabulary.bytes_of, job_for(family, **request).prompt)
    ).decode()


def refusal_of(endpoint, **request):
    with pytest.raises(WebmoeError) as refusal:
        answer(endpoint, **request)
    assert not endpoint.tokens.jobs
    return refusal.value


def test_a_chat_response_has_openais_shape():
    chat = chat_saying("qwen3", CALL)
    response = answer(chat, tools=TOOLS, logprobs=True, top_logprobs=2, model="gpt-4o", user="me")
    parsed = ChatCompletion.model_validate(response, strict=True)
    [choice], prompt = parsed.choices, chat.tokens.jobs[0].prompt
    assert (parsed.model, choice.message.tool_calls[0].function.name) == ("test-model", "now")
    assert b"".join(bytes(e.bytes) for e in choice.logprobs.content) == f"{CALL}<|im_end|>".encode()
    assert [top.logprob for top in choice.logprobs.content[0].top_logprobs] == [-0.25, -2.0]
    assert parsed.usage.prompt_tokens == len(prompt)
    assert parsed.usage.total_tokens == len(prompt) + len(choice.token_ids)
    assert parsed.usage.prompt_tokens_details.cached_tokens == len(prompt) // 2
    assert asyncio.run(chat.count_tokens(messages=HI, tools=TOOLS)) == len(prompt)


def test_chunks_have_openais_shape():
    request = {"tools": TOOLS, "logprobs": True, "stream_options": {"include_usage": True}}
    chunks = answer(chat_saying("qwen3", CALL), stream=True, **request)
    *parsed, last = [ChatCompletionChunk.model_validate(chunk, strict=True) for chunk in chunks]
    choices = [chunk.choices[0] for chunk in parsed]
    assert len({chunk["id"] for chunk in chunks}) == 1
    assert [c.delta.role for c in choices] == ["assistant"] + [None] * (len(choices) - 1)
    assert [c.finish_reason for c in choices] == [None] * (len(choices) - 1) + ["tool_calls"]
    assert last.choices == []
    assert last.usage.completion_tokens == sum(len(choice.token_ids) for choice in choices)


def test_a_completion_has_openais_shape():
    response = answer(completions("base", "aé b"), prompt="xy", logprobs=1, max_tokens=4)
    [choice] = Completion.model_validate(response, strict=True).choices
    assert (choice.text, choice.finish_reason) == ("aé b", "length")
    assert choice.logprobs.tokens == ["a", "bytes:\\xc3", "bytes:\\xa9", " b"]
    assert choice.logprobs.text_offset == [2, 3, 4, 4]
    assert choice.logprobs.top_logprobs[0] == {"a": -0.25}


def test_a_completion_streams_and_echoes():
    chunks = answer(completions("base"), prompt="It", echo=True, stream=True, stop=" state")
    assert "".join(chunk["choices"][0]["text"] for chunk in chunks) == "It reads the hidden"


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ({"prompt": "<s>"}, lambda text: [1, *text.tokenize("<s>")]),
        ({"prompt": ["a"]}, lambda text: [1, *text.tokenize("a")]),
        ({"prompt": "<s><|im_end|>", "parse_special": True}, lambda text: [1, 2]),
        ({"prompt": [7, 8]}, lambda text: [7, 8]),
        ({"prompt": ""}, lambda text: [1]),
    ],
)
def test_the_prompt_of_a_completion(request_, expected):
    endpoint = completions("lfm2")
    assert answer(endpoint, **request_)["usage"]["completion_tokens"] == 16
    assert endpoint.tokens.jobs[0].prompt == expected(endpoint.text)


def test_sampling_reaches_the_token_loop():
    given = {
        "temperature": 1.5, "top_k": 7, "top_p": 0.5, "min_p": 0.1, "repetition_penalty": 1.1,
        "presence_penalty": -1, "frequency_penalty": 2, "seed": 9,
    }  # fmt: skip
    job = job_for(
        **given, logit_bias={"5": -100}, logprobs=True, max_completion_tokens=30, stop=None
    )
    assert job.sampling == Sampling(**given, logit_bias={5: -100}, top_logprobs=0)
    assert job.max_tokens == 30


def test_default_chat_sampling_applies_only_as_a_whole():
    assert job_for(seed=0).sampling == Sampling(temperature=0.7, top_k=40, top_p=0.95)
    assert job_for(seed=0, temperature=1).sampling == Sampling()
    advised = chat_sampling({"temp": 1.0, "top_k": 64, "top_p": 7.0, "min_p": "x"})
    assert advised == {"temperature": 1.0, "top_k": 64, "top_p": 0.95}


def test_seeds_are_random_unless_given_and_fit_32_bits():
    assert len({job_for().sampling.seed for _ in range(4)}) > 1
    seeds = {job_for(seed=seed).sampling.seed for seed in (0, 1, -1, 2**32, 2**53)}
    assert len(seeds) == 5
    assert all(0 <= seed < 2**32 for seed in seeds)


def test_several_choices():
    chat = chat_saying("plain", "one", "two")
    response = answer(chat, n=2, seed=1)
    choices = response["choices"]
    assert [(c["index"], c["message"]["content"]) for c in choices] == [(0, "one"), (1, "two")]
    assert response["usage"]["completion_tokens"] == sum(len(c["token_ids"]) for c in choices)
    assert chat.tokens.jobs[0].sampling.seed != chat.tokens.jobs[1].sampling.seed


def test_ignore_eos_goes_past_the_end_token():
    chat = chat_saying("plain", "a<|im_end|>b")
    [choice] = answer(chat, ignore_eos=True, max_tokens=4)["choices"]
    assert (choice["message"]["content"], choice["finish_reason"]) == ("ab", "length")


def test_execution_settings_pass_through_and_their_results_come_back():
    settings = {"plan": {"ring": 2}, "probes": [{}], "return_logits": True, "return_routing": True}
    assert job_for(**settings).execution == settings
    assert answer(chat_saying("plain", "a"), return_logits=True)["return_logits"] == "seen"
    assert answer(chat_saying("plain", "a"), probes=[{}], stream=True)[-1]["probes"] == "seen"


def test_prefill_progress():
    events = []
    size = len(job_for(on_progress=events.append).prompt)
    assert events == [{"phase": "prefill", "loaded": size, "total": size}]


def test_a_full_context_ends_with_length_or_is_refused():
    size = len(job_for().prompt)
    chat = chat_saying("plain", "The router reads the state", context_tokens=size + 2)
    [choice] = answer(chat, max_tokens=100)["choices"]
    assert (len(choice["token_ids"]), choice["finish_reason"]) == (2, "length")
    full = chat_saying("plain", context_tokens=size)
    assert refusal_of(full).code == "context-full"
    assert asyncio.run(full.count_tokens(messages=HI)) == size


def test_stop_then_send_at_once_and_two_requests_at_once():
    chat = chat_saying("plain", "closed " * 99, "cancelled " * 99, "first", "second")

    async def converse():
        stream = await chat.create(messages=HI, stream=True)
        await anext(stream)
        await stream.aclose()
        assert chat.tokens.running == 0
        task = asyncio.create_task(chat.create(messages=HI))
        await asyncio.sleep(0)
        assert chat.tokens.running == 1
        task.cancel()
        return await asyncio.gather(chat.create(messages=HI), chat.create(messages=HI))

    responses = asyncio.run(converse())
    assert [r["choices"][0]["message"]["content"] for r in responses] == ["first", "second"]


@pytest.mark.parametrize("stream", [False, True])
def test_all_choices_of_a_request_come_before_the_next_request(stream):
    chat = chat_saying("plain", "a", "b", "c", "next")

    async def several():
        response = await chat.create(messages=HI, n=3, stream=stream)
        return [chunk async for chunk in response] if stream else response

    async def converse():
        return await asyncio.gather(several(), chat.create(messages=HI))

    assert asyncio.run(converse())[1]["choices"][0]["message"]["content"] == "next"


def test_a_request_keeps_its_place_while_its_grammar_compiles(monkeypatch):
    chat = chat_saying("plain", "{}", "next")
    monkeypatch.setattr(chat.text.constraints, "start", lambda *_: asyncio.sleep(0.01))

    async def converse():
        enforced = chat.create(messages=HI, response_format={"type": "json_object"})
        return await asyncio.gather(enforced, chat.create(messages=HI))

    responses = asyncio.run(converse())
    assert [r["choices"][0]["message"]["content"] for r in responses] == ["{}", "next"]


def test_a_stream_left_between_two_choices_lets_a_request_pass_and_goes_on(monkeypatch):
    monkeypatch.setattr("webmoe.decode.turns.PATIENCE_SECONDS", 0.01)
    chat = chat_saying("plain", "a", "passing", "b")

    async def converse():
        stream = await chat.create(messages=HI, n=2, stream=True)
        while not (await anext(stream))["choices"][0]["finish_reason"]:
            pass
        passing = await asyncio.wait_for(chat.create(messages=HI), 60)
        rest = [chunk["choices"][0]["delta"].get("content", "") async for chunk in stream]
        return passing["choices"][0]["message"]["content"], "".join(rest)

    assert asyncio.run(converse()) == ("passing", "b")


@pytest.mark.parametrize(
    ("family", "request_", "part"),
    [
        ("qwen3", {"reasoning_effort": "none"}, "</think>"),
        ("qwen3", {"extra_body": {"enable_thinking": False}}, "</think>"),
        ("qwen3", {"chat_template_kwargs": {"enable_thinking": False}}, "</think>"),
        ("harmony", {"reasoning_effort": "high"}, "effort: high"),
    ],
)
def test_reasoning_settings_reach_the_template(family, request_, part):
    assert part in prompt_for(family, **request_)
    assert part not in prompt_for(family)


def test_what_each_template_offers():
    offers = {name: family_text(name).info for name in ("base", "plain", "qwen3", "harmony")}
    assert [list(info.values()) for info in offers.values()] == [
        [False, False, False, []],
        [True, False, False, []],
        [True, True, True, []],
        [True, True, False, ["low", "medium", "high"]],
    ]


def test_a_model_without_a_template_refuses_to_chat():
    assert refusal_of(chat_saying("base")).code == "no-chat-template"


IMAGE = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}]
BAD_CALL = {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "{"}}]}


@pytest.mark.parametrize(
    ("request_", "name"),
    [
        *(
            ({name: value}, name)
            for name, values in {
                "temperature": [-1, 2.5, "0", True, float("nan")], "top_p": [1.1], "min_p": [-0.1],
                "top_k": [1.5, -2], "repetition_penalty": [0], "presence_penalty": [3],
                "frequency_penalty": [-3], "seed": ["1", 2**64], "max_tokens": [0], "n": [0, 129],
                "stop": ["", [1], ["a"] * 65], "logit_bias": [[1], {"x": 1}, {"99999": 1}],
                "logprobs": [1], "top_logprobs": [2, 21], "stream": ["yes"], "ignore_eos": [1],
                "stream_options": [{"include_usage": True}], "messages": [None, [], "Hi"],
                "tools": [{}, TOOLS * 2], "tool_choice": ["required", "any"], "store": [True],
                "reasoning_effort": ["extreme"], "temprature": [1], "audio": [{}], "model": [1],
                "functions": [[]], "modalities": [["audio"]], "response_format": ["json"],
            }.items()
            for value in values
        ),
        ({"logit_bias": {"1": 101}}, "logit_bias.1"),
        ({"messages": [{"role": "robot", "content": ""}]}, "messages[0].role"),
        ({"messages": [{"role": "user"}]}, "messages[0].content"),
        ({"messages": [{**HI[0], "audio": 1}]}, "messages[0].audio"),
        ({"messages": IMAGE}, "messages[0].content[0].type"),
        ({"messages": [*HI, BAD_CALL]}, "messages[1].tool_calls[0].function.arguments"),
        ({"tools": [tool("a b", {})]}, "tools[0].function.name"),
        ({"tools": [tool("a", {"type": "array"})]}, "tools[0].function.parameters"),
        (
            {"tools": TOOLS, "tool_choice": {"type": "function", "function": {"name": "other"}}},
            "tool_choice.function.name",
        ),
        ({"response_format": {"type": "xml"}}, "response_format.type"),
        ({"response_format": {"type": "json_schema"}}, "response_format.json_schema.schema"),
        ({"response_format": {"type": "json_object"}, "ignore_eos": True}, "ignore_eos"),
        ({"chat_template_kwargs": {"unread": 1}}, "chat_template_kwargs.unread"),
        ({"enable_thinking": True, "reasoning_effort": "none"}, "reasoning_effort"),
        ({"n": 2, "return_logits": True}, "n"),
    ],
)  # fmt: skip
def test_a_bad_chat_parameter_is_refused_by_name(request_, name):
    refusal = refusal_of(chat_saying("qwen3"), **request_)
    assert (refusal.code, refusal.param) == ("bad-parameter", name)
    assert str(refusal).startswith(name)


@pytest.mark.parametrize(
    ("family", "request_"),
    [
        ("plain", {"tools": TOOLS}),
        ("plain", {"reasoning_effort": "low"}),
        ("plain", {"enable_thinking": True}),
        ("harmony", {"enable_thinking": False}),
        ("harmony", {"reasoning_effort": "none"}),
    ],
)
def test_what_the_model_cannot_do_is_refused_by_name(family, request_):
    assert [refusal_of(chat_saying(family), **request_).param] == list(request_)


@pytest.mark.parametrize(
    "request_",
    [
        *({"prompt": prompt} for prompt in (None, "", [], ["a", "b"], [-1], [10**6], [1.5])),
        {"suffix": "x"}, {"best_of": 2}, {"logprobs": 21}, {"echo": True, "logprobs": 0},
    ],
)  # fmt: skip
def test_a_bad_completion_parameter_is_refused_by_name(request_):
    refusal = refusal_of(completions("base"), **{"prompt": "a", **request_})
    assert refusal.param == next(iter(request_))
