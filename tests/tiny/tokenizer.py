"""A small tokenizer of each kind, trained on a few lines, with a chat template."""

import json

from tokenizers import Regex, Tokenizer, decoders, normalizers, pre_tokenizers, processors
from tokenizers.models import BPE
from tokenizers.trainers import BpeTrainer

from webmoe.cli.shapes.vocabulary import CHAT_TEMPLATE
from webmoe.text.pretokenizers import PRETOKENIZERS

SIZE = 600
SPECIAL = ["<unk>", "<s>", "<|im_end|>", "<|im_start|>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
BOS, EOS = 1, 2
CORPUS = """\
The system tells the assistant how to answer, and the user asks a question. Hello, what is this?
A mixture of experts keeps many small networks in each layer and wakes only a few for each token.
The router reads the hidden state, scores every expert, and passes the token to the best of them.
Most weights sleep at any moment, so they can wait on the disk until something calls for them.
In 2019 the ferry crossed the sound 1,460 times; it's late when the wind blows from the north.
She'd packed bread, cheese, two apples and a map which showed neither the bridge nor the village.
Yellow lanterns hung over the quiet market, where jugglers and bakers traded jokes before dawn.
def total(prices): return sum(price * 1.25 for price in prices if price > 0)  # with tax
{"name": "weather", "arguments": {"city": "Paris", "days": 3}}
""".splitlines()


def write_tokenizer(kind, folder):
    """Returns the tokenizer, having saved it as a checkpoint holds it."""
    tokenizer = _byte_level(kind) if kind in PRETOKENIZERS else _byte_fallback(kind)
    if kind not in PRETOKENIZERS or PRETOKENIZERS[kind].adds_bos:
        tokenizer.post_processor = processors.TemplateProcessing(
            single="<s> $A", special_tokens=[("<s>", BOS)]
        )
    tokenizer.save(str(folder / "tokenizer.json"))
    options = {"bos_token": SPECIAL[BOS], "eos_token": SPECIAL[EOS], "chat_template": CHAT_TEMPLATE}
    (folder / "tokenizer_config.json").write_text(json.dumps(options))
    return tokenizer


def _train(tokenizer, **options):
    trainer = BpeTrainer(vocab_size=SIZE, show_progress=False, **options)
    tokenizer.train_from_iterator(CORPUS, trainer)
    return tokenizer


def _byte_level(name):
    known = PRETOKENIZERS[name]
    tokenizer = Tokenizer(BPE(ignore_merges=known.ignore_merges))
    tokenizer.normalizer = normalizers.NFC() if known.nfc else None
    splits = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in known.patterns]
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*splits, to_bytes])
    tokenizer.decoder = decoders.ByteLevel()
    return _train(tokenizer, special_tokens=SPECIAL, initial_alphabet=to_bytes.alphabet())


def _byte_fallback(kind):
    words = Tokenizer(BPE())
    words.pre_tokenizer = pre_tokenizers.Metaspace()
    _train(words, special_tokens=SPECIAL + BYTES, initial_alphabet=["\n"])
    trained = json.loads(words.to_str())["model"]
    merges = [tuple(pair) for pair in trained["merges"]]

    tokenizer = Tokenizer(BPE(trained["vocab"], merges, unk_token="<unk>", byte_fallback=True))
    tokenizer.add_special_tokens(SPECIAL)
    prefix = [normalizers.Prepend("▁")] if kind == "sentencepiece" else []
    tokenizer.normalizer = normalizers.Sequence([*prefix, normalizers.Replace(" ", "▁")])
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback()])
    return tokenizer
