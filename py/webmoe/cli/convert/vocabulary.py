"""A checkpoint's tokenizer and chat template, as GGUF metadata."""

import re
from typing import Any

from gguf import TokenType

from webmoe.cli.convert.config import Config
from webmoe.cli.convert.model import Metadata
from webmoe.cli.convert.source import Source
from webmoe.errors import WebmoeError
from webmoe.text.pretokenizers import PRETOKENIZERS

type Json = dict[str, Any]
BYTE_TOKEN = re.compile(r"<0x[0-9A-F]{2}>")


def tokenizer_metadata(source: Source, config: Config) -> Metadata:
    tokenizer = source.json("tokenizer.json")
    options = source.json("tokenizer_config.json", optional=True)
    if (kind := tokenizer["model"].get("type", "BPE")) != "BPE":
        raise _unsupported(f"its model is {kind}")
    tokens, types = _tokens(tokenizer, options, config["vocab_size"])
    merges = [m.split(" ") if isinstance(m, str) else m for m in tokenizer["model"]["merges"]]

    fields: Metadata = {"tokens": tokens, "token_type": types}
    if not tokenizer["model"].get("byte_fallback"):
        fields |= {"model": "gpt2", "pre": _pretokenizer_name(tokenizer)}
    elif config["model_type"].startswith("gemma4"):
        fields |= {"model": "gemma4", "add_space_prefix": False}
    else:
        fields |= {"model": "llama", "add_space_prefix": _prepends_space(tokenizer)}
    if fields["model"] == "llama":
        fields["scores"] = _scores(tokens, merges)
    else:
        fields["merges"] = [" ".join(pair) for pair in merges]

    generation = source.json("generation_config.json", optional=True)
    fields |= _special_ids(tokens, options, Config(config.values | generation))
    if first := _leading_token(tokenizer):
        fields["bos_token_id"] = tokens.index(first)
    adds_bos = first or options.get("add_bos_token") or fields["model"] == "gemma4"
    fields["add_bos_token"] = bool(adds_bos) and "bos_token_id" in fields
    return {f"tokenizer.ggml.{key}": v for key, v in fields.items()} | _templates(source, options)


def _tokens(tokenizer: Json, options: Json, rows: int) -> tuple[list[str], list[int]]:
    """One token for each row of the embedding table, which is often padded."""
    model = tokenizer["model"]
    known = {index: (text, TokenType.NORMAL) for text, index in model["vocab"].items()}
    added = {int(index): t for index, t in options.get("added_tokens_decoder", {}).items()}
    added |= {token["id"]: token for token in tokenizer.get("added_tokens", [])}
    for index, token in added.items():
        kind = TokenType.CONTROL if token.get("special") else TokenType.USER_DEFINED
        known[index] = (token["content"], kind)
    for index, (text, _) in known.items():
        if index >= rows and index not in added:
            raise WebmoeError(
                "bad-checkpoint", f"The tokenizer has more than the model's {rows} tokens."
            )
        if text == model.get("unk_token"):
            known[index] = (text, TokenType.UNKNOWN)
        elif model.get("byte_fallback") and BYTE_TOKEN.fullmatch(text):
            known[index] = (text, TokenType.BYTE)
    entries = [known.get(index, (f"[PAD{index}]", TokenType.UNUSED)) for index in range(rows)]
    return [text for text, _ in entries], [int(kind) for _, kind in entries]


def _scores(tokens: list[str], merges: list[list[str]]) -> list[float]:
    """SentencePiece joins the pair whose result scores highest: the one that BPE ranks first."""
    ranks = {text: rank for rank, text in enumerate(dict.fromkeys(map("".join, merges)))}
    return [-float(ranks.get(token, len(ranks))) for token in tokens]


def _steps(stage: Json | None) -> list[Json]:
    """The steps of a normalizer, pre-tokenizer or post-processor, with sequences flattened."""
    if stage is None:
        return []
    if stage["type"] != "Sequence":
        return [stage]
    inner = stage.get("normalizers") or stage.get("pretokenizers") or stage.get("processors") or []
    return [step for part in inner for step in _steps(part)]


def _pretokenizer_name(tokenizer: Json) -> str:
    """The name under which a reader splits text exactly as tokenizer.json does."""
    patterns: list[str] = []
    for step in _steps(tokenizer.get("pre_tokenizer")):
        match step:
            case {"type": "ByteLevel", "add_prefix_space": False}:
                patterns += PRETOKENIZERS["gpt-2"].patterns if step.get("use_regex", True) else ()
            case {"type": "Digits", "individual_digits": True}:
                patterns.append(r"\p{N}")
            case {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"} | {
                "type": "Split",
                "pattern": {"Regex": pattern},
                "invert": True,
            }:
                patterns.append(pattern)
            case _:
                raise _unsupported(f"its pre-tokenizer has the step {step}")
    normalizers = [step["type"] for step in _steps(tokenizer.get("normalizer"))]
    ignore_merges = bool(tokenizer["model"].get("ignore_merges"))
    for name, known in PRETOKENIZERS.items():
        behaviour = (list(known.patterns), ["NFC"] * known.nfc, known.ignore_merges)
        if behaviour == (patterns, normalizers, ignore_merges):
            return name
    raise _unsupported(f"no known pre-tokenizer has {patterns=}, {normalizers=}, {ignore_merges=}")


def _prepends_space(tokenizer: Json) -> bool:
    return any(
        step["type"] == "Prepend"
        or (step["type"] == "Metaspace" and step.get("prepend_scheme") != "never")
        for step in _steps(tokenizer.get("normalizer")) + _steps(tokenizer.get("pre_tokenizer"))
    )


def _leading_token(tokenizer: Json) -> str | None:
    for step in _steps(tokenizer.get("post_processor")):
        match step:
            case {"single": [{"SpecialToken": {"id": str(token)}}, *_]}:
                return token
    return None


def _special_ids(tokens: list[str], options: Json, config: Config) -> Metadata:
    def candidates(role: str) -> list[int]:
        named = options.get(f"{role}_token")
        text = named["content"] if isinstance(named, dict) else named
        listed = config.get(f"{role}_token_id", [])
        found = [tokens.index(text)] if text in tokens else []
        found += listed if isinstance(listed, list) else [listed]
        return [index for index in dict.fromkeys(found) if 0 <= index < len(tokens)]

    # GGUF has three keys for the tokens that end an answer, and readers stop at any of them.
    keys = {"bos": ["bos"], "eos": ["eos", "eot", "eom"], "unk": ["unknown"], "pad": ["padding"]}
    return {
        f"{key}_token_id": index
        for role, names in keys.items()
        for key, index in zip(names, candidates(role), strict=False)
    }


def _templates(source: Source, options: Json) -> Metadata:
    found: str | list[Json] | None
    if source.has("chat_template.jinja"):
        found = source.file("chat_template.jinja").read_text("utf-8-sig")
    else:
        found = (options | source.json("chat_template.json", optional=True)).get("chat_template")
    named = [{"name": "default", "template": found}] if isinstance(found, str) else found or []
    return {
        f"tokenizer.chat_template.{entry['name']}".removesuffix(".default"): entry["template"]
        for entry in named
    }


def _unsupported(reason: str) -> WebmoeError:
    return WebmoeError("unsupported-checkpoint", f"Cannot convert the tokenizer: {reason}.")
