"""What a host can learn from the requests."""

import pytest

from gguf_samples import EMBEDDING, LAYERS, expert
from store_fixtures import refused

ONE_TEXT = [[(EMBEDDING, 3)], expert(0, 1), expert(1, 7), expert(2, 0)]
ANOTHER_TEXT = [[(EMBEDDING, 90)], expert(2, 5), expert(0, 6) + expert(0, 2), expert(1, 3)]


def requests_for(tab, host, url, model, text, **options):
    host.log.clear()
    store = tab.load(url, **options)
    for pieces in text:
        assert store.digests(pieces) == model.digests(pieces)
    if not store.facts["onDemand"]:
        store.until_loaded()
    tab.forget()
    return sorted(served.range for served in host.log)


@pytest.mark.parametrize("route", ["direct", "redirected", "asked for"])
def test_two_texts_make_the_same_requests(tab, home, away, sample, route):
    model, host = sample(), home if route == "asked for" else away
    url, fetch = host.put("model.gguf", model.content), None
    if route == "redirected":
        home.redirect_to, url = away, f"{home.url}m/model.gguf"
    elif route == "asked for":
        fetch = "in-order"
    first = requests_for(tab, host, url, model, ONE_TEXT, fetch=fetch)
    assert first == requests_for(tab, host, url, model, ANOTHER_TEXT, fetch=fetch)


def test_on_demand_they_differ(tab, away, sample):
    url = away.put("model.gguf", sample().content)
    first = requests_for(tab, away, url, sample(), ONE_TEXT, fetch="on-demand")
    assert first != requests_for(tab, away, url, sample(), ANOTHER_TEXT, fetch="on-demand")


def test_embedding_rows_are_not_fetched_by_token_even_on_demand(tab, home, sample):
    store = tab.open(home.put("model.gguf", sample(width=800).content))  # a table of two blocks
    store.prepare_without_plan()
    store.digests([(EMBEDDING, 3)])
    assert store.is_local(EMBEDDING)


def test_experts_left_by_an_earlier_visit_do_not_show_which_are_used(tab, away, sample):
    model = sample()
    url = away.put("model.gguf", model.content)
    earlier = tab.load(url, fetch="on-demand")
    earlier.digests([*model.dense, *expert(0, 1)])
    earlier.close()
    store = tab.load(url)
    assert not store.is_local(expert(0, 1)[0])
    store.digests(expert(0, 1))
    assert store.until_loaded()["state"] == "complete"


def test_a_repair_does_not_show_which_damaged_expert_was_used(tab, away, sample):
    model = sample()
    url = away.put("model.gguf", model.content)
    repairs = []
    for used in range(2):
        tab.download(url)
        for layer in range(LAYERS):
            place = model.content.find(model.array(expert(layer, 4)[0]))
            tab.tamper("blocks", "flip", place - len(model.content))
        repairs.append(requests_for(tab, away, url, model, [expert(used, 4)]))
    assert repairs[0] == repairs[1]
    assert len(repairs[0]) == 1 + LAYERS


@pytest.mark.parametrize("path", ["model.gguf", "sha256-0123456789abcdef/model.gguf"])
def test_an_own_host_that_starts_to_redirect_gives_nothing_away(tab, home, away, sample, path):
    store = tab.load(home.put(path, sample().content))
    store.digests(sample().dense)
    away.put(path, sample().content)
    home.redirect_to = away
    with refused("network-failed"):
        store.digests(expert(0, 0))
    assert away.log == []
    store.close()
    assert not tab.open(f"{home.url}m/{path}").facts["onDemand"]
