"""Hub names and pages, against a loopback stand-in for the Hub."""

import pytest

from faulty_server import Fault
from gguf_samples import expert
from store_fixtures import assert_whole, refused


@pytest.fixture
def hub(away, sample):
    """The option that points a store at a Hub with one model in one repository, two in another."""
    for repository, names in {
        "acme/one-GGUF": ["one-Q4_0.gguf", "mmproj-F16.gguf", "README.md"],
        "acme/two-GGUF": ["two-Q4_0.gguf", "two-Q8_0.gguf"],
        "acme/checkpoint": ["model.safetensors"],
    }.items():
        away.listings[repository] = dict.fromkeys(names, len(sample().content))
        for name in names:
            away.put(f"{repository}/resolve/main/{name}", sample().content)
    return {"hub": f"{away.url}m"}


@pytest.mark.parametrize(
    ("pasted", "name"),
    [
        ("acme/one-GGUF", "one-Q4_0"),
        ("acme/two-GGUF:q8_0", "two-Q8_0"),
        ("{hub}/acme/one-GGUF/tree/main", "one-Q4_0"),
        ("{hub}/acme/two-GGUF/blob/main/two-Q4_0.gguf", "two-Q4_0"),
    ],
)
def test_a_name_or_page_finds_the_file(tab, hub, sample, pasted, name):
    store = tab.load(pasted.format(**hub), **hub)
    assert store.facts["name"] == name
    assert store.digests(expert(1, 1)) == sample().digests(expert(1, 1))


def test_several_models_are_listed_as_choices(tab, hub, sample):
    with refused("choose-file", "two-Q4_0.*two-Q8_0") as refusal:
        tab.open("acme/two-GGUF", **hub)
    choice = refusal.value.details["choices"][1]
    assert choice["sizeBytes"] == len(sample().content)
    assert tab.open(choice["url"], **hub).facts["name"] == choice["name"] == "two-Q8_0"


def test_a_repository_without_a_model_says_what_to_do(tab, hub):
    with refused("no-gguf", "webmoe convert acme/checkpoint"):
        tab.open("acme/checkpoint", **hub)
    with refused("not-found"):
        tab.open("acme/misspelt", **hub)


def test_a_downloaded_model_opens_offline_by_name_or_by_page(tab, away, hub, sample):
    tab.download("acme/two-GGUF:Q8_0", **hub)
    away.unreachable = True
    for pasted in ("acme/two-GGUF:Q8_0", f"{hub['hub']}/acme/two-GGUF/blob/main/two-Q8_0.gguf"):
        assert tab.load(pasted, **hub).digests(expert(0, 0)) == sample().digests(expert(0, 0))
    with refused("network-failed"):
        tab.open("acme/two-GGUF:Q4_0", **hub)


@pytest.mark.parametrize(
    "fault", [Fault(delay_seconds=60), Fault(status=429, headers={"Retry-After": "300"})]
)
def test_a_downloaded_model_does_not_wait_for_a_hub_in_trouble(tab, away, hub, sample, fault):
    tab.download("acme/one-GGUF", **hub)
    away.always = fault
    assert_whole(tab.load("acme/one-GGUF", patience={"revalidate_seconds": 0.3}, **hub), sample())
