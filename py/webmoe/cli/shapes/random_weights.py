"""Random weights at the speed of a memory copy: each row is a stretch of ready-made blocks.

Each layer adds little to the residual, so activations stay small at any depth, and the token, not
the average over the context, decides the routing. That spreads it evenly over the experts.
"""

import math
from functools import cache

import numpy as np
from gguf import GGML_QUANT_SIZES, quants
from gguf import GGMLQuantizationType as Type
from numpy.lib.stride_tricks import sliding_window_view

from webmoe.cli.convert.config import Config
from webmoe.cli.convert.families.gemma4 import layers_of
from webmoe.cli.convert.families.rope import rope_frequencies
from webmoe.cli.convert.model import Array, Tensor, Tensors
from webmoe.cli.shapes.layout import Shapes
from webmoe.cli.shapes.vocabulary import PARTIAL_TOKENS

DISTINCT_ROWS = 262_147  # a prime, above any vocabulary: no two tokens get the same logit
BRANCH_GAIN = 0.1
LOGIT_DEVIATION = 3
# Where a block keeps its f16 scales, and their ratio. Q4_K's second centres its weights on zero.
SCALES: dict[Type, dict[int, float]] = {
    Type.Q4_0: {0: 1},
    Type.Q8_0: {0: 1},
    Type.Q4_K: {0: 1, 2: 7.5},
    Type.Q6_K: {208: 1},
}


def random_tensors(shapes: Shapes, types: dict[str, Type], config: Config) -> Tensors:
    random = np.random.default_rng(0)
    width, is_gemma = config["hidden_size"], config["model_type"] == "gemma4_text"
    embedding = 1 / (math.sqrt(width) if is_gemma else config.get("embedding_multiplier", 1))
    stock = cache(lambda *kind: _rows(random, *kind))

    def matrix(name: str, shape: tuple[int, ...]) -> Tensor:
        deviation = 1 / math.sqrt(shape[-1])
        is_table = name in ("token_embd.weight", "output.weight")
        if is_table:
            deviation = embedding
        elif ".attn_output." in name or ".ffn_down" in name:
            deviation *= BRANCH_GAIN
        if types[name] == Type.F32:
            return Tensor.of(random.normal(0, deviation, shape))
        rows = stock(types[name], shape[-1], deviation)
        start, stride = random.integers(1, DISTINCT_ROWS, 2)

        def read(at: Array) -> Array:
            picked: Array = rows[(start + at * stride) % DISTINCT_ROWS]
            if is_table:  # they must never be drawn: wllama fails on text that is not UTF-8
                picked[np.isin(at, PARTIAL_TOKENS)] = 0
            return picked

        return Tensor(shape, read, types[name])

    def vector(name: str, shape: tuple[int, ...]) -> Tensor:
        value: float | Array = 1
        if name.endswith(".bias"):
            value = 0
        elif name == "output_norm.weight":  # with one sign, a tied head would repeat its input
            size = LOGIT_DEVIATION * config.get("logits_scaling", 1) / embedding / math.sqrt(width)
            value = random.choice([-size, size], shape)
        elif is_gemma and "attn_q_norm" in name:  # Gemma does not scale its attention scores
            value = 1 / math.sqrt(shape[0])
        elif is_gemma and ".post_" in name:  # and norms each branch before adding it
            value = BRANCH_GAIN / 2
        return Tensor.of(np.full(shape, value))

    tensors = {
        name: (matrix if len(shape) > 1 and name.endswith(".weight") else vector)(name, shape)
        for name, shape in shapes.items()
    }
    return tensors | (rope_frequencies(layers_of(config, "full_attention")) if is_gemma else {})


def _rows(random: np.random.Generator, stored: Type, width: int, deviation: float) -> Array:
    """Rows that overlap in memory: each starts one block after the one before."""
    block_weights, block_bytes = GGML_QUANT_SIZES[stored]
    row_blocks = width // block_weights
    blocks = random.integers(256, size=(DISTINCT_ROWS + row_blocks, block_bytes), dtype=np.uint8)
    if stored == Type.Q4_K:
        blocks[:, 4:16] = 0xFF  # equal scales and offsets, so that each sub-block is centred too
    signs = random.choice([-1.0, 1.0], (len(blocks), 1))

    def set_scale(scale: float) -> None:
        if stored == Type.MXFP4:
            blocks[:, 0] = 127 + round(math.log2(scale))
        for at, ratio in SCALES.get(stored, {}).items():
            blocks[:, at : at + 2] = (signs * ratio * scale).astype("<f2").view(np.uint8)

    set_scale(1)
    set_scale(deviation / float(quants.dequantize(blocks[:1024], stored).std()))
    return sliding_window_view(blocks.ravel(), row_blocks * block_bytes)[::block_bytes]
