"""The pre-tokenizers of byte-level BPE, under the names that `tokenizer.ggml.pre` gives them."""

from typing import NamedTuple


class Pretokenizer(NamedTuple):
    # Applied in order: each splits the pieces that the one before left, and keeps its matches.
    # They are spelled as in the checkpoints' own tokenizer.json.
    patterns: tuple[str, ...]
    nfc: bool = False  # the text is put in Unicode's composed form first
    ignore_merges: bool = False  # a piece that is in the vocabulary is that token, unmerged
    adds_bos: bool = False  # where the file does not say


_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"

_GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_LLAMA3 = "|".join([_CONTRACTION, _LEAD + r"\p{L}+", r"\p{N}{1,3}", _SYMBOLS + r"[\r\n]*", _SPACES])
_QWEN2 = "|".join([_CONTRACTION, _LEAD + r"\p{L}+", r"\p{N}", _SYMBOLS + r"[\r\n]*", _SPACES])
_QWEN35 = "|".join(
    [_CONTRACTION, _LEAD + r"[\p{L}\p{M}]+", r"\p{N}", r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*", _SPACES]
)
_GPT4O = "|".join(
    [
        f"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?",
        f"{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?",
        r"\p{N}{1,3}",
        _SYMBOLS + r"[\r\n/]*",
        _SPACES,
    ]
)
_TEKKEN = "|".join(
    [
        f"{_LEAD}{_UPPER}*{_LOWER}+",
        f"{_LEAD}{_UPPER}+{_LOWER}*",
        r"\p{N}",
        _SYMBOLS + r"[\r\n/]*",
        _SPACES,
    ]
)

# Where several names mean the same, the first is the one to write.
PRETOKENIZERS = {
    name: pretokenizer
    for names, pretokenizer in [
        (["gpt-2"], Pretokenizer((_GPT2,))),
        (["olmo", "mpt"], Pretokenizer((_GPT2,), nfc=True)),
        (["smollm", "refact", "starcoder"], Pretokenizer((r"\p{N}", _GPT2))),
        (["dbrx", "smaug-bpe"], Pretokenizer((_LLAMA3,))),
        (
            ["llama-bpe", "llama3", "llama-v3", "lfm2", "falcon3"],
            Pretokenizer((_LLAMA3,), ignore_merges=True, adds_bos=True),
        ),
        (["qwen2", "deepseek-r1-qwen"], Pretokenizer((_QWEN2,), nfc=True)),
        (["qwen35"], Pretokenizer((_QWEN35,), nfc=True)),
        (["gpt-4o"], Pretokenizer((_GPT4O,), ignore_merges=True)),
        (["tekken"], Pretokenizer((_TEKKEN,), ignore_merges=True, adds_bos=True)),
    ]
    for name in names
}
