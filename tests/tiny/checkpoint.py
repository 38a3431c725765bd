"""Builds a recipe's model in transformers, fills it with random weights and saves it."""

import copy

import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

from tiny.oracle import clear_cut_run
from tiny.recipes import SHARED
from tiny.tokenizer import BOS, EOS, write_tokenizer

ROUTERS = ("gate.weight", "router.weight", "router.proj.weight")
FINAL_NORMS = ("model.norm.weight", "model.embedding_norm.weight")


@torch.no_grad()
def write_checkpoint(recipe, folder):
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)  # at this size, threads only wait for each other
    torch.manual_seed(0)
    folder.mkdir()
    tokenizer = write_tokenizer(recipe.tokenizer, folder)
    settings = SHARED | recipe.settings | {"bos_token_id": BOS, "eos_token_id": EOS}
    config = transformers.AutoConfig.for_model(
        recipe.model_type, pad_token_id=None, **copy.deepcopy(settings)
    )
    model = transformers.AutoModelForCausalLM.from_config(
        config, attn_implementation="eager", experts_implementation="eager"
    ).eval()

    for name, weight in model.state_dict().items():
        gain = next((gain for end, gain in recipe.gains.items() if name.endswith(end)), 1)
        weight.copy_(gain * _random(recipe, name, weight.shape))
    # Left alone, a model would mostly emit stray bytes, and end at random.
    texts = [tokenizer.decode([token]) for token in range(config.vocab_size)]
    legible = torch.tensor([text != "" and text.isascii() and text.isprintable() for text in texts])
    model.lm_head.weight[~legible] *= 0.25
    for weight in model.state_dict().values():
        weight.copy_(weight.half())  # so that an f16 file is the same model
    packed = _pack_experts(model) if recipe.mxfp4 else {}

    model.save_pretrained(folder)
    if packed:
        saved = load_file(folder / "model.safetensors")
        plain = {name: weight for name, weight in saved.items() if f"{name}_blocks" not in packed}
        save_file(plain | packed, folder / "model.safetensors")
    np.savez(folder / "expected.npz", **clear_cut_run(model, legible.nonzero().ravel().numpy()))


def _random(recipe, name, shape):
    """Sized so that every branch adds about as much to the residual as is already there."""
    noise = torch.randn(shape)
    if name.endswith("A_log"):
        return noise * 0.7 - 2  # states that last from a few tokens to the whole prompt
    if name.endswith(("bias", "sinks")):
        return noise * 0.25
    if len(shape) == 1:
        scale = (1 + noise * 0.25).clamp(min=0.4)
        if name in FINAL_NORMS:  # with one sign, a tied head would only repeat the last token
            scale *= torch.randn(shape).sign()
        adds_one = recipe.model_type == "qwen3_5_moe_text" and "linear_attn" not in name
        return scale - 1 if adds_one else scale
    if name.endswith(("embed_tokens.weight", "lm_head.weight")):
        return noise * 3 / shape[-1] ** 0.5
    inputs = shape[1] if recipe.model_type == "gpt_oss" else shape[-1]
    is_router = name.endswith(ROUTERS) and "shared" not in name
    return noise * (1.5 if is_router else 1) / inputs**0.5


def _pack_experts(model):
    """Gives the experts random MXFP4 values, and returns them in the published packing."""
    packed = {}
    for name, weight in model.state_dict().items():
        if name.endswith(("experts.gate_up_proj", "experts.down_proj")):
            experts, inputs, outputs = weight.shape
            shape = (experts, outputs, inputs // 32)
            blocks = torch.randint(256, (*shape, 16), dtype=torch.uint8)
            exponent = 127 + round(torch.log2(weight.std() / 3.9).item())
            scales = torch.randint(exponent - 1, exponent + 2, shape, dtype=torch.uint8)
            weight.copy_(convert_moe_packed_tensors(blocks, scales, dtype=torch.float32))
            packed |= {f"{name}_blocks": blocks, f"{name}_scales": scales}
    return packed
