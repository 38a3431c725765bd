"""GGUF files that hold only a tokenizer and a chat template, in the manner of each family."""

import asyncio
import json
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import gguf
from jinja2.sandbox import ImmutableSandboxedEnvironment

from checks.text_script import Scripted, metadata_of
from tiny.tokenizer import write_tokenizer
from webmoe.api.chat import ChatCompletions
from webmoe.text.load import Text
from webmoe.text.template import rejected


class Family(NamedTuple):
    kind: str
    specials: str
    template: str | None
    end: str = "<|im_end|>"


def chatml(calls="", opening=""):
    return (
        "{% if tools %}<|im_start|>tools {{ tools | tojson }}<|im_end|>{% endif %}"
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}"
        + calls
        + "<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
        + opening
    )


def each_call(text):
    return "{% for c in m.tool_calls or [] %}" + text + "{% endfor %}"


THINK = "<think> </think> <tool_call> </tool_call>"
THINK_OFF = "{% if enable_thinking is false %}<think>\n\n</think>\n\n"
FAMILIES = {
    "base": Family("gpt-2", "", None),
    "plain": Family(
        "smollm", "", "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n"
        "{% endfor %}<|im_start|>assistant\n"
    ),
    "granite": Family("gpt-2", "<|tool_call|>", "{# answers with <|tool_call|> #}" + chatml()),
    "lfm2": Family("lfm2", "<|tool_call_start|> <|tool_call_end|>", "{{ bos_token }}" + chatml()),
    "mistral": Family(
        "sentencepiece", "[TOOL_CALLS]",
        chatml(each_call("[TOOL_CALLS][{{ c.function | tojson }}]"))
    ),
    "mixtral": Family(
        "sentencepiece", "",
        "{{ bos_token }}{% for m in messages %}"
        "{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}"
        "{{ raise_exception('roles must alternate') }}{% elif m.role == 'user' %}"
        "{{ ' [INST] ' + m.content + ' [/INST]' }}{% else %}{{ ' ' + m.content + eos_token }}"
        "{% endif %}{% endfor %}",
    ),
    "qwen3": Family(
        "qwen2", THINK,
        chatml(
            each_call("<tool_call>{{ c.function | tojson }}</tool_call>"),
            THINK_OFF + "{% endif %}",
        ),
    ),
    "qwen35": Family(
        "qwen35", THINK,
        chatml(
            each_call("<tool_call><function={{ c.function.name }}></function></tool_call>"),
            THINK_OFF + "{% else %}<think>\n{% endif %}",
        ),
    ),
    "gemma4": Family(
        "gemma4", '<|channel> <channel|> <|tool_call> <tool_call|> <|"|> <|tool_response> <turn|>',
        chatml(
            each_call("<|tool_call>call:{{ c.function.name }}{}<tool_call|>"),
            "{% if not enable_thinking %}<|channel>thought\n<channel|>{% endif %}",
        ),
        end="<turn|>",
    ),
    "harmony": Family(
        "gpt-4o", "<|start|> <|channel|> <|constrain|> <|message|> <|end|> <|return|> <|call|>",
        "{{ tools | tojson }} effort: {{ reasoning_effort | default('medium') }}"
        "{% for m in messages %}<|start|>{{ m.role }}{% if m.tool_calls %}"
        " to={{ m.tool_calls[0].function.name }}<|channel|>commentary{% endif %}"
        "<|message|>{{ m.content }}<|end|>{% endfor %}<|start|>assistant",
        end="<|return|>",
    ),
}  # fmt: skip


def gguf_of(fields, template=None):
    """The bytes of a file with these tokenizer.ggml fields."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "text.gguf"
        writer = gguf.GGUFWriter(path, "llama")
        for key, value in fields.items():
            writer.add_key_value(f"tokenizer.ggml.{key}", value, gguf.GGUFValueType.get_type(value))
        if template:
            writer.add_chat_template(template)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.close()
        return path.read_bytes()


def fields_of(reference, kind):
    """GGUF's account of a tokenizer of the `tokenizers` library."""
    described = json.loads(reference.to_str())
    tokens = [reference.id_to_token(index) for index in range(reference.get_vocab_size())]
    types = [6 if token.startswith("<0x") else 1 for token in tokens]
    for added in described["added_tokens"]:
        types[added["id"]] = 3 if added["special"] else 4
    fields = {"tokens": tokens, "token_type": types, "bos_token_id": 1, "eos_token_id": 2}
    merges = described["model"]["merges"]
    if kind == "sentencepiece":
        ranks = {left + right: rank for rank, (left, right) in enumerate(merges)}
        return fields | {"model": "llama", "scores": [-float(ranks.get(t, 1e4)) for t in tokens]}
    fields["merges"] = [" ".join(pair) for pair in merges]
    return fields | ({"model": kind} if kind == "gemma4" else {"model": "gpt2", "pre": kind})


def trained(kind):
    with tempfile.TemporaryDirectory() as folder:
        return write_tokenizer(kind, Path(folder))


@cache
def family_gguf(name):
    family = FAMILIES[name]
    reference = trained(family.kind)
    reference.add_tokens(family.specials.split())
    return gguf_of(fields_of(reference, family.kind), family.template)


def text_of(content):
    """As `load_text`, with Jinja2 where the browser has its JavaScript port."""

    def raise_exception(message):
        raise rejected(message)

    metadata = asyncio.run(metadata_of(content))
    if "tokenizer.chat_template" not in metadata:
        return Text(metadata, None)
    environment = ImmutableSandboxedEnvironment(keep_trailing_newline=True)
    environment.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)
    source = metadata["tokenizer.chat_template"]
    return Text(
        metadata, environment.from_string(source, {"raise_exception": raise_exception}).render
    )


@cache
def family_text(name):
    return text_of(family_gguf(name))


def chat_saying(name, *replies, **options):
    """A chat whose model writes these replies, in which special tokens are spelled out."""
    text = family_text(name)
    scripts = [text.tokenizer.encode_markup(reply + FAMILIES[name].end) for reply in replies]
    return ChatCompletions(text, Scripted(text, *scripts, **options), "test-model")


def answer(endpoint, **request):
    """The response, or the list of its chunks."""

    async def ask():
        response = await endpoint.create(**request)
        return [chunk async for chunk in response] if request.get("stream") else response

    if isinstance(endpoint, ChatCompletions):
        request = {"messages": [{"role": "user", "content": "Hi"}], **request}
    return asyncio.run(ask())


def tool(name, parameters, **more):
    return {"type": "function", "function": {"name": name, "parameters": parameters, **more}}
