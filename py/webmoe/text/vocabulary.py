"""A model's tokens: their spellings in the GGUF header, their bytes, and which are special."""

import re
from collections.abc import Mapping
from enum import IntEnum
from typing import Any

from webmoe.errors import WebmoeError
from webmoe.weights.header_bytes import Strings

SPACE_MARK = "▁"  # how SentencePiece spells a space

_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_INVISIBLE = sorted(set(range(256)) - set(_VISIBLE))
# Byte-level BPE spells each byte as one visible character.
_BYTE_OF_CHARACTER = {byte: byte for byte in _VISIBLE} | dict(enumerate(_INVISIBLE, 0x100))
BYTE_SPELLINGS = {byte: chr(code).encode() for code, byte in _BYTE_OF_CHARACTER.items()}

# Files name one end token, or two, while a model may end its turn with any of these.
_TURN_ENDS = (
    "<|endoftext|>", "<|end_of_text|>", "<|im_end|>", "<|eot_id|>", "<|eom_id|>", "</s>", "<eos>",
    "<end_of_turn>", "<turn|>", "<|tool_response>", "<|end|>", "<|return|>", "<|call|>",
)  # fmt: skip


class TokenType(IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


def damaged(cause: str) -> WebmoeError:
    return WebmoeError(
        "bad-tokenizer", f"The model's tokenizer is damaged: {cause}. Download or convert it again."
    )


def spellings(metadata: Mapping[str, Any], name: str) -> list[bytes]:
    """An array of strings, left as UTF-8. No bytecode runs per string: there may be 500,000."""
    strings = metadata.get(f"tokenizer.ggml.{name}")
    if not isinstance(strings, Strings):
        raise damaged(f"it has no list of {name}")
    return strings.encoded()


class Vocabulary:
    def __init__(self, metadata: Mapping[str, Any]) -> None:
        self.byte_level = metadata["tokenizer.ggml.model"] == "gpt2"
        self.spellings = spellings(metadata, "tokens")
        self.ids = dict(zip(self.spellings, range(len(self)), strict=True))
        try:
            self.types = bytes(metadata.get("tokenizer.ggml.token_type") or [1] * len(self))
        except TypeError, ValueError:
            raise damaged("its token types are not small integers") from None
        if len(self.types) != len(self):
            raise damaged(f"it has {len(self):,} tokens and {len(self.types):,} token types")

        named = {name: self._named(metadata, name) for name in ("bos", "eos", "eot", "eom")}
        self.bos, self.eos = named["bos"], named["eos"]
        self.unknown = self._named(metadata, "unknown")
        self.special: dict[str, int] = {}  # markup: only a chat template may write these
        self.added: dict[str, int] = {}  # matched whole in any text, such as runs of spaces
        self._bytes: dict[int, bytes] = {}
        for match in re.finditer(rb"[\x02-\x04]", self.types):
            token = match.start()
            text = self.text_of(token)
            is_markup = self.types[token] != TokenType.USER_DEFINED or token in named.values()
            if len(text) > 1 and (is_markup or text[0] + text[-1] in ("<>", "[]")):
                self.special[text] = token
            elif text:
                self.added[text] = token

        ends = {self.special.get(text) for text in _TURN_ENDS}
        ends |= {named["eos"], named["eot"], named["eom"]}
        if "<|channel|>" in self.special:  # in Harmony it parts the messages of one turn
            ends.discard(self.special.get("<|end|>"))
        self.end_tokens = frozenset(token for token in ends if token is not None)

    def __len__(self) -> int:
        return len(self.spellings)

    def bytes_of(self, token: int) -> bytes:
        """What a token adds to the text. It may be part of a character."""
        if token not in self._bytes:
            self._bytes[token] = self.decode(token)
        return self._bytes[token]

    def text_of(self, token: int) -> str:
        return self.bytes_of(token).decode(errors="replace")

    def decode(self, token: int) -> bytes:
        """As `bytes_of`, but not remembered: for a pass over all tokens."""
        if token >= len(self) or self.types[token] == TokenType.UNUSED:
            return b""  # output heads are often padded
        spelling, kind = self.spellings[token], self.types[token]
        try:
            if kind == TokenType.BYTE:
                return bytes([int(spelling[1:-1], 16)])
            if not self.byte_level and kind != TokenType.CONTROL:
                return spelling.replace(SPACE_MARK.encode(), b" ")
            if kind == TokenType.NORMAL:
                return spelling.decode().translate(_BYTE_OF_CHARACTER).encode("latin-1")
        except ValueError:
            pass  # an added token that the file calls normal: its spelling is its text
        return spelling

    def _named(self, metadata: Mapping[str, Any], name: str) -> int | None:
        token = metadata.get(f"tokenizer.ggml.{name}_token_id")
        return token if isinstance(token, int) and 0 <= token < len(self) else None
