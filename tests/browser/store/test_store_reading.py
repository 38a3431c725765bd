"""The right bytes come back, from URLs and from local files, and no others are fetched."""

import pytest

from gguf_samples import EMBEDDING, expert
from store_fixtures import BY_A_READER, picked, refused

FIRST_READ_BYTES = 2**14
PADDING_BYTES = 32


def cut(content, count):
    size = len(content) // count + 1
    return {f"m.gguf.part{i + 1}of{count}": content[i * size :][:size] for i in range(count)}


@pytest.fixture(params=["single", "split", "pieces"])
def layout(request, sample):
    model = sample(tensors_per_file=5) if request.param == "split" else sample()
    return model, cut(model.content, 3) if request.param == "pieces" else model.files


def everything(model):
    return [*expert(2, 7), (EMBEDDING, 31), *model.arrays]


@pytest.mark.parametrize("origin", ["home", "away"])
def test_any_one_url_gives_the_whole_model(tab, layout, origin, request):
    model, files = layout
    urls = [request.getfixturevalue(origin).put(*file) for file in files.items()]
    store = tab.load(urls[-1])
    assert store.facts["sizeBytes"] == sum(map(len, files.values()))
    assert store.digests(everything(model)) == model.digests(everything(model))
    assert store.digests(everything(model), BY_A_READER) == model.digests(everything(model))


def test_a_list_of_urls_may_have_any_names_and_order(tab, home, sample):
    model = sample(tensors_per_file=5)
    urls = [home.put(f"{9 - i}.bin", content) for i, content in enumerate(model.files.values())]
    assert tab.load(urls).digests(everything(model)) == model.digests(everything(model))


def test_local_files_are_read_in_place_in_any_order(tab, layout):
    model, files = layout
    store = tab.load(picked(dict(reversed(files.items()))))
    assert store.digests(everything(model)) == model.digests(everything(model))
    assert store.digests(everything(model), BY_A_READER) == model.digests(everything(model))
    assert store.stats()["bytesFromDisk"] == 2 * model.size_bytes(everything(model))
    assert store.stats()["storage"] == "file"
    assert tab.cache.list_cached() == []


@pytest.mark.parametrize("layout", ["split", "pieces"], indirect=True)
def test_a_missing_part_is_named(tab, home, layout):
    first, second, third = layout[1].items()
    home.put(*third)
    with refused("missing-part", second[0]):
        tab.open(home.put(*first))
    with refused("missing-part", "Choose all 3"):
        tab.open(picked(dict([first, third])))


def test_two_different_models_are_not_joined(tab, sample):
    with refused("mismatched-parts"):
        tab.open(picked({"a.gguf": sample().content, "b.gguf": sample(seed=1).content}))


def test_opening_reads_little_more_than_the_header(tab, home, sample):
    tab.open(home.put("model.gguf", sample(width=400).content))
    assert home.sent_bytes() == FIRST_READ_BYTES
    assert tab.cache.list_cached() == []


def test_a_long_header_takes_few_requests(tab, home, sample):
    model = sample(tokens=262_144)
    store = tab.open(home.put("model.gguf", model.content))
    assert len(home.log) <= 5
    store.prepare()
    assert store.digests(model.dense) == model.digests(model.dense)


def test_on_demand_only_the_dense_weights_and_the_named_experts_are_fetched(tab, home, sample):
    model = sample()
    store = tab.load(home.put("model.gguf", model.content))
    wanted = [*model.dense, *expert(0, 3), *expert(2, 5)]
    assert store.digests(wanted) == model.digests(wanted)
    extra_bytes = home.sent_bytes() - FIRST_READ_BYTES - model.size_bytes(wanted)
    assert 0 <= extra_bytes < PADDING_BYTES
    assert store.stats()["bytesFetched"] == home.sent_bytes()
    assert [store.is_local(expert(0, index)[0]) for index in (2, 3, 4)] == [False, True, False]


def test_neighbouring_experts_share_a_request(tab, home, sample):
    model = sample()
    store = tab.load(home.put("model.gguf", model.content))
    store.digests(model.dense)
    home.log.clear()
    store.digests([*expert(1, 4), *expert(1, 2), *expert(1, 3)])
    assert [served.sent_bytes for served in home.log] == [3 * 40 * 40 * 4] * 2


def test_notes_outlive_the_store(tab, home, sample):
    for source in (home.put("model.gguf", sample().content), picked(sample().files)):
        store = tab.load(source)
        assert store.note("hot") is None
        store.note("hot", "a longer note")
        store.note("hot", "3 1 4")
        store.close()
        assert tab.load(source).note("hot") == "3 1 4"


@pytest.mark.parametrize("source", [[], 7, None, ["a.gguf", 7], "", "file:///models/a.gguf"])
def test_what_is_no_source_is_refused(tab, source):
    with refused("bad-source"):
        tab.open(source)


def test_an_unknown_fetch_mode_is_refused(tab, home):
    with refused("bad-option", "lazy"):
        tab.open(home.put("model.gguf", b""), fetch="lazy")
