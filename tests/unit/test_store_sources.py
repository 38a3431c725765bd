"""Addresses and names as people paste them."""

import pytest

from webmoe.errors import WebmoeError
from webmoe.weights.hub import ChooseFile, choose_model
from webmoe.weights.sources import Repository, parse_source, siblings

PAGE = "https://site.example/app/index.html"
HUB = "https://huggingface.co"
FILE = f"{HUB}/acme/moe-GGUF/resolve/main/Q4%20K/moe.gguf"


@pytest.mark.parametrize(
    "pasted",
    [
        FILE,
        f"  {FILE}\r\n",
        f'"{FILE}"',
        f"\ufeff<{FILE}>",
        f"{FILE}?download=true",
        f"{FILE}#top",
        FILE.replace("%20", " "),
        FILE.replace("resolve", "blob"),
        FILE.replace("resolve", "raw"),
        FILE.removeprefix("https://"),
        FILE.replace(HUB, "http://www.HuggingFace.co"),
        FILE.replace(HUB, "hf.co"),
        "hf://acme/moe-GGUF/Q4 K/moe.gguf",
        f"{HUB}/acme/moe-GGUF?show_file_info=Q4+K%2Fmoe.gguf",
    ],
)
def test_every_spelling_of_a_hub_file_is_one_url(pasted):
    assert parse_source(pasted, PAGE) == FILE


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [
        ("acme/moe-1.5-GGUF", Repository("acme/moe-1.5-GGUF")),
        ("acme/moe/", Repository("acme/moe")),
        ("hf.co/acme/moe:Q4_K_M", Repository("acme/moe", variant="Q4_K_M")),
        ("acme/moe:moe-Q4_0.gguf", Repository("acme/moe", variant="moe-Q4_0.gguf")),
        (f"{HUB}/acme/moe.git", Repository("acme/moe")),
        (f"{HUB}/acme/moe/tree/v2/Q8_0", Repository("acme/moe", "v2", "Q8_0")),
        (f"{HUB}/acme/moe/tree/refs%2Fpr%2F3", Repository("acme/moe", "refs/pr/3")),
        (f"{HUB}/acme/moe/blob/main/README.md", Repository("acme/moe")),
        ("models/moe.gguf", "https://site.example/app/models/moe.gguf"),
        ("./models/moe", "https://site.example/app/models/moe"),
        ("/m/é x.gguf", "https://site.example/m/%C3%A9%20x.gguf"),
        ("HTTPS://CDN.example/Moe.gguf?key=a%2Fb#x", "https://cdn.example/Moe.gguf?key=a%2Fb"),
        ("https://cdn.example/blob/main/m.gguf", "https://cdn.example/blob/main/m.gguf"),
    ],
)
def test_other_sources(pasted, expected):
    assert parse_source(pasted, PAGE) == expected


@pytest.mark.parametrize(
    "pasted",
    [
        " ",
        r"C:\models\m.gguf",
        "javascript:1",
        "https://",
        "http://[",
        f"{HUB}/acme",
        "http://a:b@c/",
    ],
)
def test_what_is_no_address_is_refused(pasted):
    with pytest.raises(WebmoeError, match="not the address of a model"):
        parse_source(pasted, PAGE)


def test_plain_http_is_explained_on_an_https_page():
    with pytest.raises(WebmoeError, match="Use an https address"):
        parse_source("http://cdn.example/m.gguf", PAGE)
    assert parse_source("http://localhost:8000/m.gguf", PAGE) == "http://localhost:8000/m.gguf"


def test_siblings_keep_the_spelling_of_the_name():
    assert siblings("m-00002-of-00002.gguf?k=1") == [f"m-0000{i}-of-00002.gguf?k=1" for i in (1, 2)]
    assert siblings("m.gguf.part1of10")[::9] == ["m.gguf.part1of10", "m.gguf.part10of10"]
    assert siblings("m.gguf.part10of10")[1] == "m.gguf.part2of10"
    assert siblings("m.gguf.part01of10")[1] == "m.gguf.part02of10"
    assert siblings("m-00002-of-00002.gguf.part1of2") == [
        f"m-0000{part}-of-00002.gguf.part{piece}of2" for part in (1, 2) for piece in (1, 2)
    ]
    for name in ("m-00001-of-99999.gguf", "m-00001-of-00030.gguf.part1of30"):
        with pytest.raises(WebmoeError, match="limit"):
            siblings(name)


SIZES = {
    "moe-Q4_K.gguf": 1,
    "moe-Q4_K_M.gguf": 2,
    "moe-IQ4_K_M.gguf": 3,
    "BF16/moe-BF16-00002-of-00002.gguf": 4,
    "BF16/moe-BF16-00001-of-00002.gguf": 5,
    "mmproj-BF16.gguf": 6,
    "imatrix_acme.gguf": 7,
}


@pytest.mark.parametrize(
    ("where", "path"),
    [
        ({"variant": "q4_k"}, "moe-Q4_K.gguf"),
        ({"variant": "Q4_K_M"}, "moe-Q4_K_M.gguf"),
        ({"variant": "BF16"}, "BF16/moe-BF16-00001-of-00002.gguf"),
        ({"folder": "BF16"}, "BF16/moe-BF16-00001-of-00002.gguf"),
    ],
)
def test_a_variant_or_folder_picks_one_model(where, path):
    assert choose_model(HUB, Repository("a/b", **where), SIZES) == f"{HUB}/a/b/resolve/main/{path}"


@pytest.mark.parametrize("variant", ["", "Q9"])
def test_choices_count_a_split_model_once(variant):
    with pytest.raises(ChooseFile) as caught:
        choose_model(HUB, Repository("a/b", variant=variant), SIZES)
    assert sorted(choice["sizeBytes"] for choice in caught.value.choices) == [1, 2, 3, 9]
