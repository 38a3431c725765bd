"""A tiny model from each kind of source gives transformers' tokens, and fetches what it should."""

import gguf
import numpy as np
import pytest

import tiny
from gguf_samples import split
from store_fixtures import picked


@pytest.fixture(scope="module")
def model():
    return tiny.build("granitemoe")


@pytest.fixture(scope="module")
def expected(model):
    return np.load(model.expected)


@pytest.fixture
def complete(tab, expected):
    """One token after one token: each kernel that a load compiles costs time on SwiftShader."""

    def run(source, token=None, **options):
        first = int(expected["prompt"][0])
        answer = tab.call("checks.store_engine_checks:next_token", source, token or first, options)
        assert token or answer["token"] == expected["logits"][0].argmax()
        return answer

    return run


@pytest.fixture(scope="module")
def split_files(model, tmp_path_factory):
    parts = split(model.gguf(), tmp_path_factory.mktemp("split"))
    return {path.name: path.read_bytes() for path in parts}


def test_a_split_model_from_another_origin_is_private_then_cached(tab, away, split_files, complete):
    url, *others = [away.put(*file) for file in split_files.items()]
    assert others

    def requests(token=None):
        away.log.clear()
        complete(url, token)
        return sorted((served.path, served.range) for served in away.log)

    for_another_prompt = requests(token=77)
    tab.forget()
    assert requests() == for_another_prompt
    assert requests() == [(name, "bytes=0-0") for name in split_files]
    away.unreachable = True
    complete(url, require_cached=True)


def test_a_damaged_cache_is_mended_in_mid_upload(tab, home, model, complete):
    content = model.gguf().read_bytes()
    url = home.put("model.gguf", content)
    tab.download(url)
    for tensor in gguf.GGUFReader(model.gguf()).tensors:
        if tensor.name.endswith(("attn_v.weight", "down_exps.weight")):
            tab.tamper("blocks", "flip", int(tensor.data_offset) + 3 - len(content))
    assert 1 < complete(url)["bytesFetched"] < len(content) / 10


def test_an_embedding_table_that_stays_off_the_gpu_arrives_before_any_prompt(tab, home):
    url = home.put("model.gguf", tiny.build("llama").gguf().read_bytes())
    assert tab.call("checks.store_engine_checks:embedding_after_load", url) == ["cpu", True]


def test_one_token_fetches_the_dense_weights_and_its_own_experts(home, model, expected, complete):
    content, reader = model.gguf().read_bytes(), gguf.GGUFReader(model.gguf())
    complete(home.put("model.gguf", content))
    fetched = np.zeros(len(content), bool)
    for served in home.log:
        if served.start >= reader.data_offset:  # a header's last read goes a little too far
            fetched[served.start : served.start + served.sent_bytes] = True
    for tensor in reader.tensors:
        found = fetched[tensor.data_offset :][: tensor.n_bytes]
        if "_exps." in tensor.name:
            routed = expected["experts"][0, int(tensor.name.split(".")[1])]
            touched = found.reshape(len(tensor.data), -1).any(axis=1)
            assert np.flatnonzero(touched).tolist() == sorted(routed), tensor.name
        else:
            assert found.all(), tensor.name


def test_a_split_model_runs_from_local_files(split_files, complete):
    assert complete(picked(split_files))["storage"] == "file"


def test_an_unknown_architecture_is_refused_before_any_weights(tab, home, model):
    content = model.gguf().read_bytes().replace(b"granitemoe", b"graphitemo")
    url = home.put("model.gguf", content)
    refusal = tab.call("checks.store_engine_checks:refusal", url, {})
    assert "graphitemo" in refusal
    assert home.sent_bytes() <= 2 * gguf.GGUFReader(model.gguf()).data_offset + 2**14
    assert tab.cache.list_cached() == []


def test_require_cached_starts_no_download_and_keeps_the_old_version(tab, home, model):
    content, header_bytes = model.gguf().read_bytes(), gguf.GGUFReader(model.gguf()).data_offset
    replaced = home.put("replaced.gguf", content)
    tab.download(replaced)
    home.put("replaced.gguf", content[:-4] + bytes(4))
    before = tab.cache.list_cached()
    for url in (replaced, home.put("new.gguf", content)):
        home.log.clear()
        refusal = tab.call("checks.store_engine_checks:refusal", url, {"require_cached": True})
        assert "not in the browser's storage" in refusal
        assert home.sent_bytes() <= 2 * header_bytes + 2**14
    assert tab.cache.list_cached() == before
