import io
import random
import sys
from pathlib import Path

import pytest
import sentencepiece
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from text_models import family_text, fields_of, gguf_of, text_of, trained
from tiny.tokenizer import CORPUS
from webmoe.errors import WebmoeError
from webmoe.text import merging
from webmoe.text.load import check_supported
from webmoe.text.pretokenizers import PRETOKENIZERS
from webmoe.text.tokenizer import MAX_TEXT_CHARACTERS
from webmoe.text.words import WordSplitter

FRAGMENTS = [
    *CORPUS, *" \t\n\r\x0b\x1c\x85\xa0\u2003\u3000\ufeff\x00'/", "  ", "\n\n", " \r\n ", "the",
    "'S", "'ll", "'ſ", "HTTPServer", "camelCase", "ǅ", "ʰ", "e\u0301", "Ångström", "1234567", "½",
    "٣٤", "Привет", "γειά", "שלום", "مرحبا", "नमस्ते", "ภาษาไทย", "日本語のテキスト", "한국어",
    "👩‍👩‍👧", "🇳🇴", "𝔘𝔫𝔦", "x += a[i]->b; // <div>", "\ufdd0",
]  # fmt: skip
CHANCE = random.Random(0)
TEXTS = ["", *FRAGMENTS, "".join(CORPUS).replace(" ", ""), "e" * 1000, " " * 1000]
TEXTS += ["".join(CHANCE.choices(FRAGMENTS, k=CHANCE.randrange(2, 9))) for _ in range(300)]
DISTINCT = list({known: name for name, known in reversed(PRETOKENIZERS.items())}.values())


def assert_same_ids(text, encode):
    for sample in TEXTS:
        assert text.tokenize(sample) == encode(sample), sample


def encoder(reference):
    return lambda sample: reference.encode(sample, add_special_tokens=False).ids


@pytest.mark.parametrize("kind", [*DISTINCT, "gemma4"])
def test_ids_equal_those_of_the_tokenizers_library(kind):
    reference = trained(kind)
    if kind == "olmo":
        reference.add_tokens([" " * count for count in range(2, 9)])
    assert_same_ids(text_of(gguf_of(fields_of(reference, kind))), encoder(reference))


@pytest.mark.parametrize("name", DISTINCT)
def test_words_equal_those_of_the_tokenizers_library(name):
    """A tiny vocabulary has too few merges to show every cut."""
    reference, split = trained(name).pre_tokenizer, WordSplitter(PRETOKENIZERS[name].patterns)
    for sample in TEXTS:
        assert split(sample) == [sample[a:b] for _, (a, b) in reference.pre_tokenize_str(sample)]


@pytest.mark.parametrize("split_by_whitespace", [True, False])
def test_ids_equal_sentencepieces(split_by_whitespace):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS + FRAGMENTS[-12:]), model_writer=model, model_type="bpe",
        vocab_size=700, byte_fallback=True, normalization_rule_name="identity", minloglevel=2,
        remove_extra_whitespaces=False, split_by_whitespace=split_by_whitespace,
    )  # fmt: skip
    reference = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    ids = list(range(len(reference)))
    fields = {
        "model": "llama",
        "tokens": reference.id_to_piece(ids),
        "scores": reference.get_score(ids),
        "token_type": [2, 3, 3] + [6 if reference.is_byte(id_) else 1 for id_ in ids[3:]],
    }
    assert_same_ids(text_of(gguf_of(fields)), reference.encode)


@pytest.mark.parametrize(
    ("repository", "kind"),
    [
        ("ibm-granite/granite-3.1-1b-a400m-instruct", "gpt-2"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "smollm"),
    ],
)
def test_real_vocabularies(repository, kind):
    reference = Tokenizer.from_str(Path(hf_hub_download(repository, "tokenizer.json")).read_text())
    assert_same_ids(text_of(gguf_of(fields_of(reference, kind))), encoder(reference))


@pytest.mark.parametrize("family", ["granite", "gemma4"])
def test_the_bytes_of_the_tokens_are_the_text(family):
    text = family_text(family)
    for sample in TEXTS:
        assert b"".join(map(text.vocabulary.bytes_of, text.tokenize(sample))) == sample.encode()


@pytest.mark.parametrize("family", ["qwen3", "gemma4", "harmony"])
def test_the_spelling_of_a_special_token_stays_text(family):
    text = family_text(family)
    specials, tokenizer = text.vocabulary.special, text.tokenizer
    parts = [*specials, "<", "<|", "\ufdd0", "a"]
    for _ in range(200):
        sample = "".join(CHANCE.choices(parts, k=5))
        assert not set(text.tokenize(sample)) & set(specials.values())
        assert tokenizer.encode_markup(tokenizer.escape(sample)) == text.tokenize(sample)
    assert tokenizer.encode_markup("".join(specials)) == list(specials.values())


def test_half_an_emoji_becomes_a_replacement_character():
    text = family_text("granite")
    assert text.tokenize("a\ud83d b") == text.tokenize("a\ufffd b")


@pytest.mark.parametrize("family", ["granite", "mixtral"])
def test_the_work_for_a_text_without_spaces_is_about_linear(family):
    """Counts steps, and the items that a scan for the lowest rank goes over."""

    def work(length):
        steps = 0

        def count(frame, event, function):
            nonlocal steps
            if event == "c_call" and frame.f_code.co_filename == merging.__file__:
                steps += len(frame.f_locals["pair_ranks"]) if function is min else 1

        sample = "".join(random.Random(1).choices(["the", "in", "er", "x"], k=length // 2))
        sys.setprofile(count)
        try:
            family_text(family).tokenize(sample)
        finally:
            sys.setprofile(None)
        return steps

    assert 5 < work(100_000) / work(10_000) < 12


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(WebmoeError) as refusal:
        family_text("granite").tokenize("a" * (MAX_TEXT_CHARACTERS + 1))
    assert refusal.value.code == "text-too-long"


@pytest.mark.parametrize(
    ("fields", "code", "named"),
    [
        ({"model": "bert"}, "unsupported-tokenizer", "'bert'"),
        ({}, "unsupported-tokenizer", "no tokenizer"),
        ({"model": "gpt2", "pre": "chameleon"}, "unsupported-pretokenizer", "'chameleon'"),
        ({"model": "gpt2"}, "unsupported-pretokenizer", "no pre-tokenizer"),
    ],
)
def test_an_unknown_tokenizer_is_refused_by_name(fields, code, named):
    with pytest.raises(WebmoeError, match=named) as refusal:
        check_supported({f"tokenizer.ggml.{key}": value for key, value in fields.items()})
    assert refusal.value.code == code


@pytest.mark.parametrize(
    "damage", [{"tokens": 5}, {"token_type": [1]}, {"token_type": ["a"]}, {"merges": ["q z"]}]
)
def test_a_damaged_tokenizer_is_refused(damage):
    with pytest.raises(WebmoeError) as refusal:
        text_of(gguf_of(fields_of(trained("gpt-2"), "gpt-2") | damage)).tokenize("qz")
    assert refusal.value.code == "bad-tokenizer"
