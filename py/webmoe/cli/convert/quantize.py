"""Chooses the type that each tensor is stored in, and narrows its rows as they are read."""

from collections.abc import Container
from dataclasses import replace

import numpy as np
from gguf import GGML_QUANT_SIZES, GGML_QUANT_VERSION, LlamaFileType, quants
from gguf import GGMLQuantizationType as Type

from webmoe.cli.convert.model import Array, Model, Tensor
from webmoe.errors import WebmoeError

FILE_TYPES = {
    "f32": LlamaFileType.ALL_F32,
    "f16": LlamaFileType.MOSTLY_F16,
    "q8_0": LlamaFileType.MOSTLY_Q8_0,
    "q4_0": LlamaFileType.MOSTLY_Q4_0,
}
# A rounding error in a router changes the choice of experts, and llama.cpp convolves only float32.
KEPT_EXACT = ("ffn_gate_inp.weight", "ssm_conv1d.weight", "shortconv.conv.weight")


def check_weight_type(weight_type: str) -> None:
    if weight_type not in FILE_TYPES:
        raise WebmoeError(
            "bad-option", f"Cannot write {weight_type!r}. Choose {', '.join(FILE_TYPES)}."
        )


def is_quantizable(name: str, shape: tuple[int, ...]) -> bool:
    return len(shape) > 1 and name.endswith(".weight") and not name.endswith(KEPT_EXACT)


def output_head(names: Container[str]) -> str:
    return "output.weight" if "output.weight" in names else "token_embd.weight"


def quantize(model: Model, weight_type: str) -> Model:
    wanted = Type[weight_type.upper()]
    head = output_head(model.tensors)

    def choose(name: str, shape: tuple[int, ...]) -> Type:
        if not is_quantizable(name, shape):
            return Type.F32
        if shape[-1] % GGML_QUANT_SIZES[wanted][0]:
            return Type.F16
        # The head's errors go straight into the logits.
        return Type.Q8_0 if name == head and wanted == Type.Q4_0 else wanted

    tensors = {
        name: _narrow(name, tensor, choose(name, tensor.shape))
        for name, tensor in model.tensors.items()
    }
    general = {
        "general.file_type": int(FILE_TYPES[weight_type]),
        "general.quantization_version": GGML_QUANT_VERSION,
    }
    return Model(model.architecture, general | model.metadata, tensors)


def _narrow(name: str, tensor: Tensor, stored: Type) -> Tensor:
    if tensor.type != Type.F32:
        return tensor  # published in a quantized form, which is kept bit for bit
    limit = np.finfo(np.float32 if stored == Type.F32 else np.float16).max

    def narrow(rows: Array) -> Array:
        largest = np.maximum(rows.max(), -rows.min())
        if not np.isfinite(largest):
            raise WebmoeError("bad-checkpoint", f"{name} holds NaN or infinity: it is damaged.")
        if largest > limit:
            raise WebmoeError(
                "bad-checkpoint", f"{name} holds {largest:g}, too large for {stored.name}. Use f32."
            )
        # As one long row: the library loops over rows in Python.
        return quants.quantize(rows.reshape(1, -1), stored).reshape(len(rows), -1)

    return replace(tensor.map(narrow), type=stored)
