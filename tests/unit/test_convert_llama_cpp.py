"""llama.cpp must read what the converter writes as the model that transformers ran."""

import numpy as np
import pytest
from tokenizers import Tokenizer

import tiny
from tiny import llama_cpp

# llama.cpp has dropped the first layout, and never had the other two.
UNKNOWN_TO_LLAMA_CPP = {"mixtral-split", "gpt-oss-fused", "qwen3moe-mixed"}
# It rounds the ends of YaRN's ramp, looks GELU up in an f16 table, and multiplies MXFP4 weights
# by 8-bit activations.
TOLERANCES = {"gpt-oss": 0.03, "gemma4": 0.03, "gemma4-separate": 0.03, "gpt-oss-mxfp4": 0.4}
TEXT = "The ferry's router  scores 12,345 naïve experts 🙂\n\n\tand then   the wind blows."


def log_probabilities(logits):
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def complete(post, prompt, count):
    """The greedy tokens, and for each the five likeliest ids with their log-probabilities."""
    reply = post("completion", prompt=prompt.tolist(), n_predict=count, temperature=0, n_probs=5)
    steps = reply["completion_probabilities"]
    ids, logprobs = (
        [[t[key] for t in s["top_logprobs"]] for s in steps] for key in ("id", "logprob")
    )
    return [step["id"] for step in steps], np.array(ids), np.array(logprobs)


def error(expected, ids, logprobs):
    steps = log_probabilities(expected["logits"][len(expected["prompt"]) - 1 :][: len(ids)])
    return np.abs(np.take_along_axis(steps, ids, axis=1) - logprobs).max()


@pytest.mark.parametrize("name", sorted({*tiny.NAMES, *tiny.EXTRAS} - UNKNOWN_TO_LLAMA_CPP))
def test_llama_cpp_agrees_with_transformers(name):
    model = tiny.build(name)
    expected = np.load(model.expected)
    tokenizer = Tokenizer.from_file(str(model.checkpoint / "tokenizer.json"))
    with llama_cpp.server(model.gguf()) as post:
        tokens, ids, logprobs = complete(post, expected["prompt"], len(expected["tokens"]))
        encoded = post("tokenize", content=TEXT, add_special=True)["tokens"]
    assert tokens == expected["tokens"].tolist()
    assert error(expected, ids, logprobs) < TOLERANCES.get(name, 2e-4)
    assert encoded == tokenizer.encode(TEXT).ids


@pytest.mark.parametrize(
    ("name", "weight_type", "tolerance"),
    [
        ("granitemoe", "f16", 0.005),
        ("granitemoe", "q8_0", 0.1),
        ("granitemoe", "q4_0", 0.5),
        ("qwen35moe", "q8_0", 0.3),
        ("lfm2moe", "f16", 0.03),
    ],
)
def test_llama_cpp_runs_every_type(name, weight_type, tolerance):
    model = tiny.build(name)
    expected = np.load(model.expected)
    with llama_cpp.server(model.gguf(weight_type)) as post:
        _, ids, logprobs = complete(post, expected["prompt"], 1)
    assert error(expected, ids, logprobs) < tolerance
