"""Everything about a model's text, from its GGUF metadata."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from webmoe.errors import WebmoeError
from webmoe.text.constraint import Constraints
from webmoe.text.pretokenizers import PRETOKENIZERS
from webmoe.text.template import ChatTemplate, Render, sandboxed
from webmoe.text.tokenizer import KINDS

EFFORTS = ("low", "medium", "high")
_TEMPLATE = "tokenizer.chat_template"


def check_supported(metadata: Mapping[str, Any]) -> None:
    kind, pretokenizer = metadata.get("tokenizer.ggml.model"), metadata.get("tokenizer.ggml.pre")
    if not isinstance(kind, str) or kind not in KINDS:
        raise _unsupported("tokenizer", kind, KINDS)
    if kind == "gpt2" and (not isinstance(pretokenizer, str) or pretokenizer not in PRETOKENIZERS):
        raise _unsupported("pre-tokenizer", pretokenizer, PRETOKENIZERS)


def _unsupported(what: str, name: object, known: Mapping[str, object]) -> WebmoeError:
    cause = f"names no {what}" if name is None else f"uses the {what} {name!r:.80}"
    return WebmoeError(
        f"unsupported-{what.replace('-', '')}",
        f"This model {cause}; webmoe has {', '.join(known)}. Choose another model, or a newer "
        "conversion of this one.",
    )


async def load_text(metadata: Mapping[str, Any]) -> Text:
    check_supported(metadata)
    source = metadata.get(_TEMPLATE)
    return Text(metadata, await sandboxed(source) if source and isinstance(source, str) else None)


class Text:
    def __init__(self, metadata: Mapping[str, Any], render: Render | None) -> None:
        self.tokenizer = KINDS[metadata["tokenizer.ggml.model"]](metadata)
        self.vocabulary = self.tokenizer.vocabulary
        self.template = render and ChatTemplate(metadata[_TEMPLATE], render, self.tokenizer)
        prefix = "general.sampling."  # what the model's makers recommend
        self.recommended_sampling = {
            key.removeprefix(prefix): metadata[key] for key in metadata if key.startswith(prefix)
        }

    def tokenize(self, text: str) -> list[int]:
        """No BOS is added, and the spellings of special tokens stay text."""
        if not isinstance(text, str):
            raise WebmoeError("bad-parameter", f"text must be a string, not {text!r:.60}.")
        return self.tokenizer.encode(text)

    @property
    def info(self) -> dict[str, Any]:
        """What a chat request may ask of this model, for `engine.info`."""
        template = self.template
        has_efforts = bool(template and template.reads("reasoning_effort"))
        return {
            "supportsChat": template is not None,
            "supportsTools": bool(template and template.dialect.tool_format),
            "reasoningSwitch": bool(template and template.reads("enable_thinking")),
            "reasoningEfforts": list(EFFORTS) if has_efforts else [],
        }

    @cached_property
    def constraints(self) -> Constraints:
        return Constraints(self.vocabulary, self.template.marker_tokens if self.template else ())
