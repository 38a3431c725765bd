"""Token mixers that keep a fixed state in place of a KV cache."""

from typing import Any

from webmoe.errors import WebmoeError
from webmoe.gpu.buffers import WORD_BYTES, Buffer, Constant, misshapen
from webmoe.gpu.kernels.norms import Normed
from webmoe.gpu.kernels.products import Linear
from webmoe.gpu.kernels.recurrent import DeltaRule, convolve, delta_rule
from webmoe.gpu.tape import Tensor
from webmoe.layers.norm import norm_epsilon
from webmoe.layers.state import State
from webmoe.layers.weights import Weights

_MAX_DELTA_HEAD = 256  # a thread to each column


class ShortConvolution:
    """c * conv(b * x), from three projections of the input."""

    def __init__(self, w: Weights) -> None:
        self.channels = w.count("embedding_length")
        self.in_proj = _with_rows(w.linear("shortconv.in_proj"), 3 * self.channels)
        self.out_proj = w.linear("shortconv.out_proj")
        self.taps, self.latest = _filters(w, "shortconv.conv", self.channels, "shortconv.l_cache")
        self.state = State((self.latest,), 0)

    def __call__(self, x: Normed, **epilogue: Any) -> Tensor:
        mixed = convolve(self.in_proj(x), self.taps, self.channels, self.latest, gated=True)
        return self.out_proj(mixed, **epilogue)


class GatedDeltaNet:
    """Linear attention: a short convolution, then a memory that the delta rule updates."""

    def __init__(self, w: Weights) -> None:
        self.rule = rule = DeltaRule(
            key_heads=w.count("ssm.group_count"),
            value_heads=w.count("ssm.time_step_rank"),
            head_size=w.count("ssm.state_size"),
            gates=w.vector("ssm_a", "ssm_dt.bias"),
            norm=w.vector("ssm_norm.weight"),
            epsilon=norm_epsilon(w),
        )
        if rule.head_size % 4 or rule.head_size > _MAX_DELTA_HEAD:
            raise WebmoeError(
                "unsupported-model",
                f"This model's recurrent heads have size {rule.head_size}; webmoe needs a multiple "
                f"of 4 up to {_MAX_DELTA_HEAD}.",
            )
        self.projections = _with_rows(
            w.linear("attn_qkv", "attn_gate", "ssm_alpha", "ssm_beta"),
            rule.channels + rule.value_heads * (rule.head_size + 2),
        )
        self.ssm_out = w.linear("ssm_out")
        self.taps, self.latest = _filters(w, "ssm_conv1d", rule.channels, "ssm.conv_kernel")
        self.memory = _two_copies(w, "memory", rule.value_heads * rule.head_size**2)
        self.state = State((self.latest, self.memory), 0)

    def __call__(self, x: Normed, **epilogue: Any) -> Tensor:
        projections = self.projections(x)
        mixed = convolve(projections, self.taps, self.rule.channels, self.latest, gated=False)
        return self.ssm_out(delta_rule(mixed, projections, self.rule, self.memory), **epilogue)


def _with_rows(linear: Linear, rows: int) -> Linear:
    if linear.matrix.rows != rows:
        raise misshapen(linear.matrix.name, f"{linear.matrix.rows} rows", rows)
    return linear


def _filters(w: Weights, name: str, channels: int, length_key: str) -> tuple[Constant, Buffer]:
    """A convolution's taps, and the state that holds its latest inputs."""
    length = w.count(length_key, least=2)
    taps = w.vector(f"{name}.weight").sized(channels * length)
    return taps, _two_copies(w, "latest inputs", (length - 1) * channels)


def _two_copies(w: Weights, name: str, values: int) -> Buffer:
    return Buffer(w.prefix + name, 2 * values * WORD_BYTES)
