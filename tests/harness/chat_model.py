"""One tiny chat model for the tests of the interfaces, with what transformers says it answers."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

lazy import torch
lazy from transformers import AutoModelForCausalLM, AutoTokenizer

import tiny
from webmoe.cli.convert import read_model
from webmoe.cli.convert.quantize import quantize
from webmoe.cli.convert.writer import write_model

MESSAGES = [{"role": "user", "content": "Hello"}]
REPLY_TOKENS = 32
TOOLS_PREAMBLE = (
    "{% if tools %}{{ tools | tojson }} Call one as "
    '<tool_call>\n{"name": ..., "arguments": ...}\n</tool_call>\n{% endif %}'
)


@cache
def chat_model():
    checkpoint = tiny.build("mixtral").checkpoint
    model = read_model(checkpoint)
    template = {
        "tokenizer.chat_template": TOOLS_PREAMBLE + model.metadata["tokenizer.chat_template"]
    }
    path = checkpoint.parent / "chat.gguf"
    write_model(quantize(replace(model, metadata=model.metadata | template), "f32"), path)

    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    markup = tokenizer.apply_chat_template(MESSAGES, add_generation_prompt=True, tokenize=False)
    prompt = tokenizer(markup, return_tensors="pt").input_ids
    oracle = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    ids = oracle.generate(prompt, do_sample=False, max_new_tokens=REPLY_TOKENS)[0]
    tokens = ids[prompt.shape[1] :].tolist()
    routers = oracle(prompt, output_router_logits=True).router_logits
    top_k = oracle.config.num_experts_per_tok
    return SimpleNamespace(
        path=path,
        tokens=tokens,
        reply=tokenizer.decode(tokens).removeprefix(" "),  # the one that SentencePiece adds
        first_token_experts=[logits[0].topk(top_k).indices.tolist() for logits in routers],
    )
