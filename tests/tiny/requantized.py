"""A tiny Qwen3-MoE in one of llama-quantize's mixes, and transformers' run on those weights."""

import numpy as np
import torch
import transformers
from gguf import MODEL_ARCH, GGUFReader, get_tensor_name_map, quants

import tiny
from tiny import llama_cpp
from tiny.oracle import clear_cut_run


def requantized(name, mix):
    """The file, the names of the weight types in it, and what `Tiny.expected` holds."""
    base = tiny.build(name)
    path = llama_cpp.quantize(base.gguf(), base.gguf().with_name(f"{name}-mix-{mix}.gguf"), mix)
    stored = GGUFReader(path).tensors
    weights = {t.name: np.array(quants.dequantize(t.data, t.tensor_type)) for t in stored}

    model = transformers.AutoModelForCausalLM.from_pretrained(
        base.checkpoint, attn_implementation="eager", experts_implementation="eager"
    )
    names = get_tensor_name_map(MODEL_ARCH.QWEN3MOE, model.config.num_hidden_layers)
    for key, weight in model.state_dict().items():
        parts = ["gate", "up"] if "gate_up" in key else [""]
        sources = [key.removesuffix(".weight").replace("gate_up", part) for part in parts]
        found = [weights.pop(f"{names.get_name(source)}.weight") for source in sources]
        weight.copy_(torch.cat([torch.from_numpy(values) for values in found], dim=len(found) - 1))
    assert not weights

    expected = clear_cut_run(model, np.arange(model.config.vocab_size))
    return path, {tensor.tensor_type.name for tensor in stored}, expected
