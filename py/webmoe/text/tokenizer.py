"""Text to token ids, for the three kinds of tokenizer that GGUF files of our models hold."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping
from itertools import count
from typing import Any

from webmoe.errors import WebmoeError
from webmoe.text.literals import Literals
from webmoe.text.merging import merge
from webmoe.text.pretokenizers import PRETOKENIZERS
from webmoe.text.vocabulary import (
    BYTE_SPELLINGS,
    SPACE_MARK,
    TokenType,
    Vocabulary,
    damaged,
    spellings,
)
from webmoe.text.words import WordSplitter
from webmoe.weights.header_bytes import STRING_MARK

MAX_TEXT_CHARACTERS = 4_000_000  # a million tokens of English
_REMEMBERED_TOKENS = 200_000

# Put inside the spelling of a special token, this noncharacter keeps it from being recognized.
_BREAK = "\ufdd0"


class Tokenizer(ABC):
    adds_space = False  # a space is put before the text

    def __init__(self, metadata: Mapping[str, Any], *, adds_bos: bool) -> None:
        self.vocabulary = Vocabulary(metadata)
        self._adds_bos = metadata.get("tokenizer.ggml.add_bos_token", adds_bos)
        self.specials = Literals(self.vocabulary.special)
        self._added = Literals(self.vocabulary.added)
        self._known: dict[str, list[int]] = {}
        self._known_tokens = 0

    def encode(self, text: str) -> list[int]:
        """No BOS is added, and the spellings of special tokens stay text."""
        check_size(text)
        return self._encode(" " + text if self.adds_space and text else text)

    def escape(self, text: str) -> str:
        """Text that `encode_markup` will keep as text, whatever it spells."""
        check_size(text)
        text = text.replace(_BREAK, _BREAK * 2)
        cuts = [start + 1 for start, _ in self.specials.find(text, overlapping=True)]
        return _BREAK.join(text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True))

    def encode_markup(self, markup: str) -> list[int]:
        """As `encode`, but the spellings of special tokens become those tokens."""
        check_size(markup)
        ids = []
        for text, special in self.specials.split(markup):
            text = unescape(text)
            # Some templates write the space that SentencePiece adds, and some count on it.
            ids += self._encode(text) if text.startswith(" ") else self.encode(text)
            if special:
                ids.append(self.vocabulary.special[special])
        return ids

    def with_bos(self, ids: list[int]) -> list[int]:
        bos = self.vocabulary.bos
        return [bos, *ids] if self._adds_bos and bos is not None and ids[:1] != [bos] else ids

    def _encode(self, text: str) -> list[int]:
        if self._known_tokens > _REMEMBERED_TOKENS:
            self._known, self._known_tokens = {}, 0
        ids: list[int] = []
        known = self._known
        for stretch, added in self._added.split(well_formed(text)):
            for word in self._words(stretch):
                if word not in known:
                    known[word] = self._merge(word)
                    self._known_tokens += len(known[word])
                ids += known[word]
            if added:
                ids.append(self.vocabulary.added[added])
        return ids

    @abstractmethod
    def _words(self, text: str) -> list[str]:
        """Parts that no token spans."""

    @abstractmethod
    def _merge(self, word: str) -> list[int]: ...


class ByteLevel(Tokenizer):
    """GPT-2's kind: a pattern cuts words, and a list of merges joins their bytes."""

    def __init__(self, metadata: Mapping[str, Any]) -> None:
        self._pretokenizer = PRETOKENIZERS[metadata["tokenizer.ggml.pre"]]
        super().__init__(metadata, adds_bos=self._pretokenizer.adds_bos)
        self._split = WordSplitter(self._pretokenizer.patterns)
        self._ranks = dict(zip(spellings(metadata, "merges"), count()))
        # Some vocabularies lack a few control bytes, which the reference then leaves out.
        ids = self.vocabulary.ids
        self._absent = bytes(byte for byte in range(256) if BYTE_SPELLINGS[byte] not in ids)

    def _words(self, text: str) -> list[str]:
        return self._split(unicodedata.normalize("NFC", text) if self._pretokenizer.nfc else text)

    def _merge(self, word: str) -> list[int]:
        ids = self.vocabulary.ids
        symbols = list(map(BYTE_SPELLINGS.__getitem__, word.encode().translate(None, self._absent)))
        if self._pretokenizer.ignore_merges:
            whole = ids.get(b"".join(symbols))
            if whole is not None and self.vocabulary.types[whole] == TokenType.NORMAL:
                return [whole]
        try:
            return [ids[symbol] for symbol in merge(symbols, self._ranks, b" ")]
        except KeyError as error:
            raise damaged(f"a merge makes {error}, which is no token") from None


class SentencePiece(Tokenizer):
    """Merges characters, and spells in bytes those that have no token.

    Llama's and Mistral's rank a merge by the score of its result. Gemma 4's has a list of merges.
    """

    def __init__(self, metadata: Mapping[str, Any]) -> None:
        super().__init__(metadata, adds_bos=True)
        by_score = metadata["tokenizer.ggml.model"] == "llama"
        self.adds_space = bool(metadata.get("tokenizer.ggml.add_space_prefix", by_score))
        if by_score:
            self._ranks, self._joint = self._rank_by_score(metadata), b""
        else:
            self._ranks, self._joint = dict(zip(spellings(metadata, "merges"), count())), b" "

        # A word starts at each space, unless some token has one after the same character.
        mark = SPACE_MARK.encode()
        listed = metadata["tokenizer.ggml.tokens"].marked
        after_text = b"%s(?<=(...[^%s])%s)" % (mark, STRING_MARK, mark)
        inner = re.findall(after_text, listed, re.DOTALL)
        joining = {SPACE_MARK} | {tail.decode(errors="replace")[-1] for tail in set(inner)}
        self._word_start = re.compile(f"(?={SPACE_MARK})(?<![{re.escape(''.join(joining))}])")

    def _rank_by_score(self, metadata: Mapping[str, Any]) -> dict[bytes, int]:
        scores, vocabulary = metadata.get("tokenizer.ggml.scores"), self.vocabulary
        if not isinstance(scores, list) or len(scores) != len(vocabulary):
            raise damaged("it has no score for each token")
        ranks = dict(zip(sorted(set(scores), reverse=True), count()))
        return {
            spelling: ranks[score]
            for spelling, score, kind in zip(
                vocabulary.spellings, scores, vocabulary.types, strict=True
            )
            if kind == TokenType.NORMAL
        }

    def _words(self, text: str) -> list[str]:
        return self._word_start.split(text.replace(" ", SPACE_MARK))

    def _merge(self, word: str) -> list[int]:
        ids, unknown = self.vocabulary.ids, self.vocabulary.unknown or 0
        tokens = []
        for symbol in merge(list(map(str.encode, word)), self._ranks, self._joint):
            if symbol in ids:
                tokens.append(ids[symbol])
            else:
                tokens += [ids.get(b"<0x%02X>" % byte, unknown) for byte in symbol]
        return tokens


KINDS: dict[str, type[ByteLevel | SentencePiece]] = {
    "gpt2": ByteLevel,
    "llama": SentencePiece,
    "gemma4": SentencePiece,
}


def unescape(text: str) -> str:
    return re.sub(f"{_BREAK}({_BREAK}?)", r"\1", text) if _BREAK in text else text


def well_formed(text: str) -> str:
    """Half a surrogate pair, as JavaScript leaves where it cuts an emoji, becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def check_size(text: str) -> None:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise WebmoeError(
            "text-too-long",
            f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}. "
            "Send a part of it.",
        )
