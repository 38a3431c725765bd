"""Real models, which take minutes each on a software GPU. Each runs if a variable names its file.

webmoe convert ibm-granite/granite-3.1-1b-a400m-instruct granite.gguf --type f16
webmoe convert HuggingFaceTB/SmolLM2-135M-Instruct smollm.gguf --type q8_0
WEBMOE_GRANITE_F16=granite.gguf WEBMOE_SMOLLM=smollm.gguf scripts/test -k real_weights
"""

import json
import os
from pathlib import Path

import pytest

from harness.mounts import CHECKS_PAGE

GOLDEN = json.loads(Path(__file__).with_name("granite_golden.json").read_text("utf-8"))["cases"]
SLOW_SECONDS = 3000


@pytest.fixture
def chat(browser_type, browser_type_launch_args, engine_site, serve_file, tmp_path):
    def ask(variable, messages, count):
        if variable not in os.environ:
            pytest.skip(f"{variable} names no file")
        arguments = json.dumps([serve_file(Path(os.environ[variable]).resolve()), messages, count])
        # A profile on disk: a private one would keep the model in memory.
        with browser_type.launch_persistent_context(
            tmp_path, **browser_type_launch_args
        ) as profile:
            profile.pages[0].goto(engine_site + CHECKS_PAGE)
            call = ["checks.real_models:chat", arguments, SLOW_SECONDS]
            answer = profile.pages[0].evaluate("(call) => callCheck(...call)", call)
        assert "error" not in answer, answer["error"]
        return json.loads(answer["resultJson"])

    return ask


@pytest.mark.parametrize("name", GOLDEN)
def test_granite_gives_the_tokens_of_transformers(chat, name):
    case = GOLDEN[name]
    answer = chat("WEBMOE_GRANITE_F16", case["messages"], len(case["output_ids"]))
    assert answer["promptTokens"] == len(case["prompt_ids"])
    assert answer["tokens"] == case["output_ids"]
    assert answer["heapBytes"] < 300e6


def test_smollm_chats(chat):
    messages = [{"role": "user", "content": "What is the capital of France?"}]
    answer = chat("WEBMOE_SMOLLM", messages, 60)
    assert "Paris" in answer["text"] and answer["finishReason"] == "stop"
