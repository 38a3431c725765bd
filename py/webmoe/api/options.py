"""The parameters that chat and plain completions share."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from webmoe.api.fields import Fields, is_list
from webmoe.decode.job import MAX_TOP_LOGPROBS, Sampling
from webmoe.errors import ParameterError

MAX_CHOICES = 128
MAX_STOPS, MAX_STOP_CHARACTERS = 64, 1000

_EXECUTION = ("plan", "probes", "return_logits", "return_routing")
# They label a request for a server's records, and change no answer there either.
_LABELS = ("model", "user", "safety_identifier", "prompt_cache_key")
# Each with the largest value that a file may recommend.
_SHAPING = {"temperature": 2.0, "top_k": 2**20, "top_p": 1.0, "min_p": 1.0}
_CHAT_SAMPLING = {"temperature": 0.7, "top_k": 40, "top_p": 0.95}

type OnProgress = Callable[[dict[str, Any]], object]


@dataclass(frozen=True)
class Options:
    sampling: Sampling
    max_tokens: int
    choices: int
    stops: tuple[str, ...]
    ignore_eos: bool
    stream: bool
    include_usage: bool
    execution: Mapping[str, Any]


def chat_sampling(recommended: Mapping[str, Any]) -> Mapping[str, Any]:
    """What a chat request gets that sets no sampling of its own: the file's advice, or ours."""
    advice = {**recommended, "temperature": recommended.get("temp")}  # as GGUF spells it
    usable = {
        key: advice[key]
        for key, largest in _SHAPING.items()
        if type(advice.get(key)) is type(largest) and 0 <= advice[key] <= largest
    }
    return _CHAT_SAMPLING | usable


def read_options(
    fields: Fields,
    *,
    vocabulary_size: int,
    max_tokens: int,
    top_logprobs: int | None,
    default_sampling: Mapping[str, Any],
) -> Options:
    for label in _LABELS:
        fields.string(label, "")
    stream, stream_options = fields.flag("stream"), fields.child("stream_options")
    if "stream_options" in fields and not stream:
        raise ParameterError("stream_options", "needs stream: true")
    include_usage = stream_options.flag("include_usage")
    stream_options.choice("include_obfuscation", [False], False)
    stream_options.finish()

    # The defaults are a set: a top-k that nobody asked for would bend the distribution asked for.
    defaults = {} if any(key in fields for key in _SHAPING) else default_sampling
    seed = fields.integer("seed", int.from_bytes(os.urandom(4)), -(2**63), 2**64 - 1)
    sampling = Sampling(
        temperature=fields.number("temperature", defaults.get("temperature", 1), 0, 2),
        top_k=max(0, fields.integer("top_k", defaults.get("top_k", 0), -1)),
        top_p=fields.number("top_p", defaults.get("top_p", 1), 0, 1),
        min_p=fields.number("min_p", defaults.get("min_p", 0), 0, 1),
        repetition_penalty=fields.number("repetition_penalty", 1, 0.01, 100),
        presence_penalty=fields.number("presence_penalty", 0, -2, 2),
        frequency_penalty=fields.number("frequency_penalty", 0, -2, 2),
        logit_bias=_read_bias(fields, vocabulary_size),
        seed=(seed + (seed >> 32) * 0x9E3779B1) % 2**32,
        top_logprobs=top_logprobs,
    )
    choices = fields.integer("n", 1, 1, MAX_CHOICES)
    execution = {key: value for key in _EXECUTION if (value := fields.get(key)) is not None}
    if choices > 1 and any(value for key, value in execution.items() if key != "plan"):
        raise ParameterError("n", "must be 1 with probes, return_logits or return_routing")
    return Options(
        sampling=sampling,
        max_tokens=max_tokens,
        choices=choices,
        stops=_read_stops(fields),
        ignore_eos=fields.flag("ignore_eos"),
        stream=stream,
        include_usage=include_usage,
        execution=execution,
    )


def _read_bias(fields: Fields, vocabulary_size: int) -> dict[int, float]:
    biases = fields.child("logit_bias")
    read = {}
    for key in fields.get("logit_bias", {}):
        text = str(key)
        if not (text.isdecimal() and len(text) < 10 and int(text) < vocabulary_size):
            cause = f"has the key {key!r:.60}; keys are token ids below {vocabulary_size:,}"
            raise ParameterError("logit_bias", cause)
        read[int(text)] = biases.number(key, 0, -100, 100)
    return read


def _read_stops(fields: Fields) -> tuple[str, ...]:
    stop = fields.get("stop", [])
    stops = tuple(stop) if is_list(stop) else (stop,)
    if len(stops) > MAX_STOPS or not all(
        isinstance(stop, str) and 0 < len(stop) <= MAX_STOP_CHARACTERS for stop in stops
    ):
        size = f"1 to {MAX_STOP_CHARACTERS:,} characters"
        raise fields.wrong("stop", f"a string of {size}, or a list of up to {MAX_STOPS} such")
    return stops


def read_logprobs_switch(fields: Fields) -> int | None:
    top = fields.integer("top_logprobs", 0, 0, MAX_TOP_LOGPROBS)
    if fields.flag("logprobs"):
        return top
    if top:
        raise ParameterError("top_logprobs", "needs logprobs: true")
    return None
