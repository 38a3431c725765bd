"""A byte-level BPE tokenizer of any size, whose tokens are strings of letters."""

from collections.abc import Iterator
from itertools import count, islice, product
from string import ascii_lowercase

from gguf import TokenType
from gguf.vocab import bytes_to_unicode

from webmoe.cli.convert.model import Metadata

SPECIAL = ["<|im_start|>", "<|im_end|>"]
# The tokens that are only a part of a character.
PARTIAL_TOKENS = [token for token, byte in enumerate(bytes_to_unicode()) if byte > 127]
CHAT_TEMPLATE = (
    "{% for message in messages %}"
    "<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def synthetic_tokenizer(size: int) -> Metadata:
    alphabet = bytes_to_unicode()
    words = list(islice(_words(alphabet[ord(" ")]), size - len(alphabet) - len(SPECIAL)))
    kinds = [TokenType.NORMAL] * (size - len(SPECIAL)) + [TokenType.CONTROL] * len(SPECIAL)
    return {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "gpt-2",
        "tokenizer.ggml.tokens": [*alphabet.values(), *words, *SPECIAL],
        "tokenizer.ggml.token_type": [int(kind) for kind in kinds],
        "tokenizer.ggml.merges": [f"{word[:-1]} {word[-1]}" for word in words],
        "tokenizer.ggml.bos_token_id": size - 2,
        "tokenizer.ggml.eos_token_id": size - 1,
        "tokenizer.ggml.add_bos_token": False,
        "tokenizer.chat_template": CHAT_TEMPLATE,
    }


def _words(space: str) -> Iterator[str]:
    """Shortest first, so that each is an earlier token and one more letter."""
    for length in count(1):
        yield from map("".join, product(space + ascii_lowercase, *[ascii_lowercase] * length))
