"""The converter on checkpoints as they are published, and on damaged ones."""

import json
import selectors
import shutil
import socket
import subprocess
import sys
import tracemalloc
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
from gguf import GGMLQuantizationType, GGUFReader, TokenType, quants
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

import tiny
from webmoe.cli.convert import convert, read_model, writer
from webmoe.cli.models import find_model
from webmoe.errors import WebmoeError


@pytest.fixture
def copy(tmp_path):
    return lambda name: Path(shutil.copytree(tiny.build(name).checkpoint, tmp_path / name))


def edit_json(path, *dropped, **changes):
    values = json.loads(path.read_text())
    path.write_text(json.dumps({k: v for k, v in values.items() if k not in dropped} | changes))


def edit_weights(folder, change):
    path = folder / "model.safetensors"
    save_file({k: v.clone() for k, v in change(load_file(path)).items()}, path)


def converted(folder, weight_type="f32"):
    convert(folder, folder.parent / "out.gguf", weight_type)
    return (folder.parent / "out.gguf").read_bytes()


def assert_same_model(folder, name):
    is_same = converted(folder) == tiny.build(name).gguf().read_bytes()
    assert is_same


@pytest.mark.parametrize("weight_type", ["f16", "q8_0", "q4_0"])
def test_weights_are_quantized_as_the_gguf_library_does(weight_type, tmp_path, monkeypatch):
    model = tiny.build("mixtral")
    exact = {tensor.name: tensor.data for tensor in GGUFReader(model.gguf()).tensors}
    monkeypatch.setattr(writer, "PIECE_WEIGHTS", 7000)  # pieces that straddle experts
    convert(model.checkpoint, tmp_path / "out.gguf", weight_type)
    for tensor in GGUFReader(tmp_path / "out.gguf").tensors:
        wanted = weight_type.upper()
        if "norm" in tensor.name or "gate_inp" in tensor.name:
            wanted = "F32"
        elif (tensor.name, weight_type) == ("output.weight", "q4_0"):
            wanted = "Q8_0"
        expected = quants.quantize(exact.pop(tensor.name), GGMLQuantizationType[wanted])
        assert tensor.tensor_type.name == wanted
        np.testing.assert_array_equal(tensor.data, expected)
    assert not exact


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_checkpoints(copy, dtype):
    folder = copy("gpt-oss")
    edit_weights(folder, lambda weights: {k: v.to(dtype) for k, v in weights.items()})
    narrow = converted(folder)
    edit_weights(folder, lambda weights: {k: v.float() for k, v in weights.items()})
    is_same = narrow == converted(folder)
    assert is_same


def shard(folder):
    weights = load_file(folder / "model.safetensors")
    files = {name: f"model-{index % 3}.safetensors" for index, name in enumerate(weights)}
    for file in set(files.values()):
        save_file({k: v.clone() for k, v in weights.items() if files[k] == file}, folder / file)
    (folder / "model.safetensors").rename(folder / "consolidated.safetensors")
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))


def test_shards(copy):
    shard(folder := copy("mixtral"))
    assert_same_model(folder, "mixtral")


@pytest.mark.parametrize("name", ["llama", "gpt-oss"])
def test_files_from_transformers_4(copy, name):
    folder = copy(name)
    rope = json.loads((folder / "config.json").read_text())["rope_parameters"]
    old = {"rope_theta": int(rope.pop("rope_theta")), "rope_scaling": rope}
    old["num_hidden_layers"] = 3.0
    edit_json(folder / "config.json", "rope_parameters", **old)
    model = json.loads((folder / "tokenizer.json").read_text())["model"]
    model["merges"] = [" ".join(pair) for pair in model["merges"]]
    edit_json(folder / "tokenizer.json", model=model)
    assert_same_model(folder, name)


def wrap(folder, model_type, others):
    text = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({"model_type": model_type, "text_config": text}))

    def change(weights):
        inner = {k.replace("model.language_model.", "model."): v for k, v in weights.items()}
        moved = {k.replace("model.", "model.language_model."): v for k, v in inner.items()}
        return moved | dict.fromkeys(others, torch.ones(3))

    edit_weights(folder, change)


def test_gemma_4_as_published(copy):
    folder = copy("gemma4")
    published = {"global_head_dim": 32, "num_global_key_value_heads": 2}
    edit_json(folder / "config.json", "per_layer_config", **published)
    wrap(folder, "gemma4", ["model.vision_tower.std_bias", "model.embed_vision.proj.weight"])
    assert_same_model(folder, "gemma4")


def test_qwen_3_5_as_published(copy):
    folder = copy("qwen35moe")
    model = AutoModelForCausalLM.from_pretrained(folder)
    assert "model.layers.0.mlp.experts.gate_up_proj" in model.state_dict()
    edit_weights(folder, lambda _: model.state_dict())
    wrap(folder, "qwen3_5_moe", ["model.visual.pos_embed.weight", "mtp.fc.weight"])
    assert_same_model(folder, "qwen35moe")


def test_end_tokens_padding_and_templates(copy):
    folder = copy("llama")
    edit_json(folder / "generation_config.json", eos_token_id=[3, 2])
    templates = [{"name": "default", "template": "a"}, {"name": "tool_use", "template": "b"}]
    edit_json(folder / "tokenizer_config.json", chat_template=templates)
    found = read_model(folder).metadata
    assert (found["tokenizer.ggml.eos_token_id"], found["tokenizer.ggml.eot_token_id"]) == (2, 3)
    assert found["tokenizer.ggml.token_type"][600:] == [TokenType.UNUSED] * 11
    assert found["tokenizer.chat_template"] + found["tokenizer.chat_template.tool_use"] == "ab"
    (folder / "chat_template.jinja").write_bytes("\ufeffé\r\n".encode())
    assert read_model(folder).metadata["tokenizer.chat_template"] == "é\n"


def test_a_window_that_gguf_cannot_hold_limits_the_context(copy):
    edit_json((folder := copy("mixtral")) / "config.json", sliding_window=100)
    assert read_model(folder).metadata["llama.context_length"] == 100


@pytest.fixture
def hub(copy, monkeypatch):
    """Stands in for the Hub's client, and notes what is asked of it."""
    folder, asked = copy("mixtral"), []

    def download(hub_id, allow_patterns, revision):
        if hub_id != "owner/mixtral":
            raise OSError("404")
        asked.extend(allow_patterns)
        return folder

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return folder, asked


def test_the_hubs_client_is_given_a_timeout_that_it_can_wait_for(hub, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
    read_model("owner/mixtral")
    ready, other = socket.socketpair()
    with ready, other, selectors.DefaultSelector() as selector:
        selector.register(ready, selectors.EVENT_WRITE)
        assert selector.select(huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT)


@pytest.mark.parametrize(
    "typed", ["owner/mixtral ", "https://huggingface.co/owner/mixtral/tree/main"]
)
def test_a_model_is_named_after_its_repository(hub, typed, tmp_path, monkeypatch):
    monkeypatch.setenv("WEBMOE_CACHE", str(tmp_path / "cache"))
    assert find_model(typed).name == read_model(typed).metadata["general.name"] == "mixtral"


def test_only_the_indexed_weights_are_downloaded(hub):
    folder, asked = hub
    shard(folder)
    read_model("owner/mixtral")
    assert [n for n in asked if n.endswith("tensors")] == [
        f"model-{i}.safetensors" for i in range(3)
    ]


def test_an_unknown_model_is_refused_before_its_weights_download(hub):
    folder, asked = hub
    edit_json(folder / "config.json", model_type="bert")
    with pytest.raises(WebmoeError, match="'bert'"):
        read_model("owner/mixtral")
    assert "config.json" in asked
    assert "model.safetensors" not in asked


@pytest.mark.parametrize("typed", ["owner/absent", "absent", "/absent/folder", "", __file__])
def test_no_such_checkpoint(hub, typed):
    with pytest.raises(WebmoeError) as caught:
        read_model(typed)
    assert caught.value.code == "no-checkpoint"


def setting(**changes):
    return lambda folder: edit_json(folder / "config.json", **changes)


def weight(name, change):
    return lambda folder: edit_weights(folder, lambda w: w | {name: change(w.get(name))})


def content(name, change):
    return lambda folder: (folder / name).write_bytes(change((folder / name).read_bytes()))


HEAD = "lm_head.weight"
EXPERT = "model.layers.2.block_sparse_moe.experts.7.w2.weight"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"
DAMAGE = {
    "cut short": content("model.safetensors", lambda old: old[:-1]),
    "git lfs pull": content("model.safetensors", lambda _: LFS_POINTER),
    "config.json: Expecting": content("config.json", lambda _: b"<html>"),
    "malformed": content("tokenizer.json", lambda _: b"{}"),
    "has no tokenizer.json": lambda folder: (folder / "tokenizer.json").unlink(),
    "has no model-1": lambda folder: (shard(folder), (folder / "model-1.safetensors").unlink()),
    "does not give hidden_size": setting(hidden_size=None),
    "lacks layers.3": setting(num_hidden_layers=4),
    "no place for 31": setting(num_hidden_layers=2),
    "config.json says": setting(vocab_size=700),
    "more than the model's 500": setting(vocab_size=500),
    "hidden_act to 'gelu'": setting(hidden_act="gelu"),
    "'longrope'": setting(rope_parameters={"rope_type": "longrope"}),
    "by awq": setting(quantization_config={"quant_method": "awq"}),
    "such as extra": weight("extra", lambda _: torch.ones(1)),
    "is F8_E4M3": weight(HEAD, lambda old: old.to(torch.float8_e4m3fn)),
    "have the shapes": weight(EXPERT, lambda old: old[1:]),
    "NaN": weight(EXPERT, lambda old: old.index_fill(0, torch.tensor(5), torch.nan)),
    "too large for F16": weight(EXPERT, lambda old: old * 1e6),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_refusal_names_its_cause_and_leaves_the_old_file(copy, tmp_path, cause):
    DAMAGE[cause](folder := copy("mixtral"))
    (out := tmp_path / "out.gguf").write_bytes(b"GGUF, older")
    with pytest.raises(WebmoeError, match=cause):
        convert(folder, out, "f16")
    assert out.read_bytes() == b"GGUF, older"
    assert set(tmp_path.iterdir()) == {folder, out}


def test_an_unknown_pretokenizer_is_refused(copy):
    split = {"type": "Split", "pattern": {"Regex": "x+"}, "behavior": "Isolated"}
    edit_json((folder := copy("llama")) / "tokenizer.json", pre_tokenizer=split)
    with pytest.raises(WebmoeError, match=r"no known pre-tokenizer.*x\+"):
        read_model(folder)


@pytest.mark.parametrize("out", ["model.safetensors", ".", "config.json/out.gguf"])
def test_only_a_gguf_file_is_overwritten(copy, out):
    folder = copy("llama")
    with pytest.raises(WebmoeError) as caught:
        convert(folder, folder / out, "f32")
    assert caught.value.code == "cannot-write"
    assert_same_model(folder, "llama")


def test_the_type_is_checked_first_in_either_case(tmp_path):
    with pytest.raises(WebmoeError, match="'q4_k_m'"):
        convert("absent", tmp_path / "out.gguf", "Q4_K_M")
    convert(tiny.build("llama").checkpoint, tmp_path / "out.gguf", "Q8_0")
    assert (tmp_path / "out.gguf").read_bytes() == tiny.build("llama").gguf("q8_0").read_bytes()


def test_a_full_disk_is_found_before_writing(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(WebmoeError, match="are free"):
        convert(tiny.build("llama").checkpoint, tmp_path / "out.gguf", "f32")


def test_memory_does_not_grow_with_a_tensor(copy, monkeypatch):
    folder = copy("llama")
    large = torch.zeros(400_000, 96, dtype=torch.bfloat16)
    weight("model.layers.0.mlp.up_proj.weight", lambda _: large)(folder)
    monkeypatch.setattr(writer, "MAX_THREADS", 1)
    tracemalloc.start()
    convert(folder, folder / "out.gguf", "q4_0")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < large.nbytes / 2


def test_torch_is_not_needed(tmp_path):
    program = "import sys; sys.modules['torch'] = None; from webmoe.cli.convert import convert"
    model, out = tiny.build("llama"), tmp_path / "out.gguf"
    command = [sys.executable, "-c", f"{program}; convert(*sys.argv[1:])", model.checkpoint, out]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2] / "py")
    assert out.read_bytes() == model.gguf("q4_0").read_bytes()
