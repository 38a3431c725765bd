"""Random-weight models must weigh what the real ones do, run, and use all their experts."""

import subprocess
from collections import Counter

import numpy as np
import pytest
from gguf import GGUFReader, quants
from gguf.vocab import bytes_to_unicode

from tiny import llama_cpp
from webmoe.cli.shapes import SHAPES, random_model, write_random_model
from webmoe.errors import WebmoeError


@pytest.mark.parametrize(
    ("shape", "gigabytes", "types"),
    [
        ("granite-1b-a400m", 0.8, {"F32": 73, "Q4_K": 144, "Q6_K": 25}),
        ("olmoe-1b-7b", 4.2, None),
        ("qwen3-30b-a3b", 18.6, None),
        ("gpt-oss-20b", 12.1, {"F32": 289, "Q8_0": 98, "MXFP4": 72}),
        ("gemma-4-26b-a4b", 14.4, None),
    ],
)
def test_size_and_types_are_those_of_the_published_file(shape, gigabytes, types):
    tensors = random_model(shape, "published").tensors.values()
    assert round(sum(t.row_count * t.row_bytes for t in tensors) / 1e9, 1) == gigabytes
    assert types in (None, Counter(tensor.type.name for tensor in tensors))


@pytest.mark.parametrize("shape", SHAPES)
def test_llama_cpp_runs_it_with_small_activations_and_even_routing(shape, tmp_path, monkeypatch):
    observer = llama_cpp.program("llama-imatrix")
    model, seen = tmp_path / "model.gguf", tmp_path / "seen.gguf"
    config = SHAPES[shape].config
    monkeypatch.setitem(config, "vocab_size", 20_000)
    if "sliding_window" in config:  # llama.cpp then wants a layer of each kind
        monkeypatch.setitem(config, "layer_types", ["sliding_attention", "full_attention"])
    write_random_model(shape, model, "published", layers=1 + ("sliding_window" in config))
    words = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (200, 3))
    options = ["-c", "64", "-b", "64", "--chunks", "1", "--no-ppl", "--no-repack", "-t", "1"]
    command = [observer, "-m", model, "-o", seen, "-p", " ".join(map("".join, words)), *options]
    subprocess.run(command, check=True, capture_output=True)
    model.unlink()

    inputs = {tensor.name: tensor.data for tensor in GGUFReader(seen).tensors}
    assert all(0 < values.max() < 64 * 10**2 for values in inputs.values())  # sums of squares
    if "num_experts" in config:
        assert np.mean(inputs["blk.0.ffn_down_exps.weight.counts"] > 0) > 0.9


@pytest.mark.parametrize(("shape", "head"), [("olmoe-1b-7b", "output"), ("qwen3-4b", "token_embd")])
def test_the_likeliest_tokens_are_whole_characters(shape, head, monkeypatch):
    monkeypatch.setitem(SHAPES[shape].config, "vocab_size", 2000)
    model = random_model(shape, "published", layers=1)
    tensor = model.tensors[f"{head}.weight"]
    rows = quants.dequantize(tensor.read(np.arange(2000)), tensor.type)
    logits = np.random.default_rng(0).normal(size=(50, rows.shape[1])) @ rows.T
    byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
    texts = model.metadata["tokenizer.ggml.tokens"]
    drawn = {texts[token] for token in logits.argsort()[:, -40:].ravel()}
    assert len(drawn) > 500
    assert all(bytes(map(byte_of.get, text)).isascii() for text in drawn)


@pytest.mark.parametrize(
    "asked", [("absent", "q4_0", 1), ("qwen3-4b", "absent", 1), ("qwen3-4b", "q4_0", 37)]
)
def test_refusals(asked):
    with pytest.raises(WebmoeError) as caught:
        random_model(asked[0], asked[1], layers=asked[2])
    assert caught.value.code == "unknown-shape"
