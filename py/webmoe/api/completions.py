"""`completions.create`: continues a prompt of text or token ids."""

from typing import Any

from webmoe.api.fields import Fields, is_integer, is_list
from webmoe.api.generation import Endpoint, Generation, Json
from webmoe.api.options import OnProgress, Options, read_logprobs_switch, read_options
from webmoe.api.reply import Delta, Reply
from webmoe.decode.job import MAX_TOP_LOGPROBS
from webmoe.errors import ParameterError
from webmoe.text.reader import Reader, Waits

DEFAULT_MAX_TOKENS = 16  # OpenAI's


class Completions(Endpoint):
    async def create(self, *, on_progress: OnProgress | None = None, **request: Any) -> Any:
        """A completion, or with `stream=True` an async iterator of its chunks."""
        fields = Fields(request)
        options = read_options(
            fields,
            vocabulary_size=self.tokens.vocabulary_size,
            max_tokens=fields.integer("max_tokens", DEFAULT_MAX_TOKENS, 1),
            top_logprobs=_read_logprobs(fields),
            default_sampling={},
        )
        fields.choice("best_of", [options.choices], options.choices)
        echo = fields.flag("echo")
        if echo and options.sampling.top_logprobs is not None:
            raise ParameterError(
                "echo", "cannot go with logprobs: a prompt's tokens are not scored"
            )
        prompt, text = self._read_prompt(fields)
        fields.finish()
        return await _Completion(self, prompt, options, text, echo).run(on_progress)

    def _read_prompt(self, fields: Fields) -> tuple[list[int], str]:
        """Its ids and its text."""
        prompt, tokenizer = fields.get("prompt"), self.text.tokenizer
        encode = tokenizer.encode_markup if fields.flag("parse_special") else tokenizer.encode
        if is_list(prompt) and len(prompt) == 1 and not is_integer(prompt[0]):
            [prompt] = prompt  # a batch of one
        size = self.tokens.vocabulary_size
        if isinstance(prompt, str):
            ids = tokenizer.with_bos(encode(prompt))
        elif is_list(prompt) and all(is_integer(id_) and 0 <= id_ < size for id_ in prompt):
            ids = list(prompt)
            prompt = b"".join(map(self.text.vocabulary.bytes_of, ids)).decode(errors="replace")
        else:
            raise fields.wrong("prompt", f"one string, or one list of token ids below {size:,}")
        if not ids:
            raise ParameterError("prompt", "is empty; the model needs a token to go on from")
        return ids, prompt


def _read_logprobs(fields: Fields) -> int | None:
    """OpenAI takes a count here; WebLLM takes a switch and a count, as chat does."""
    if isinstance(fields.get("logprobs"), bool):
        return read_logprobs_switch(fields)
    return fields.integer("logprobs", 0, 0, MAX_TOP_LOGPROBS) if "logprobs" in fields else None


def _plain(reader: Reader) -> Waits[None]:
    yield from reader.until((), reader.content)


class _Completion(Generation):
    id_prefix = "cmpl"
    whole_object = chunk_object = "text_completion"

    def __init__(
        self, endpoint: Endpoint, prompt: list[int], options: Options, text: str, echo: bool
    ) -> None:
        super().__init__(endpoint, prompt, options)
        self._prompt_text = text
        self._echo = echo
        self._offset = 0

    def new_reply(self) -> Reply:
        return Reply(self.text.vocabulary, Reader(_plain), self.options.stops)

    def choice(self, delta: Delta, *, first: bool) -> Json:
        if first:
            self._offset = len(self._prompt_text)
        text = self._prompt_text + delta.content if first and self._echo else delta.content
        scored = self.options.sampling.top_logprobs is not None
        return {"text": text, "logprobs": self._logprobs(delta) if scored else None}

    def _logprobs(self, delta: Delta) -> Json:
        vocabulary, offsets = self.text.vocabulary, []
        for token in delta.tokens:
            offsets.append(self._offset)
            if token.id not in vocabulary.end_tokens:
                self._offset += sum(byte >> 6 != 0b10 for byte in vocabulary.bytes_of(token.id))
        return {
            "tokens": [self._name(token.id) for token in delta.tokens],
            "token_logprobs": [token.logprob for token in delta.tokens],
            "top_logprobs": [self._by_name(token.top_logprobs) for token in delta.tokens],
            "text_offset": offsets,
        }

    def _by_name(self, top: tuple[tuple[int, float], ...]) -> dict[str, float]:
        named: dict[str, float] = {}
        for token, logprob in top:
            name = self._name(token)
            named[name if name not in named else f"token_id:{token}"] = logprob
        return named

    def _name(self, token: int) -> str:
        data = self.text.vocabulary.bytes_of(token)
        try:
            return data.decode()
        except UnicodeDecodeError:  # part of a character, in OpenAI's notation
            return "bytes:" + "".join(f"\\x{byte:02x}" for byte in data)
