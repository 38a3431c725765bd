"""The frame that every architecture fills in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from webmoe.gpu.buffers import Buffer
from webmoe.gpu.kernels.norms import Normed
from webmoe.gpu.tape import Tape, Tensor
from webmoe.layers.embedding import Embedding, Head
from webmoe.layers.feed_forward import FeedForward
from webmoe.layers.mixture import MixtureOfExperts
from webmoe.layers.norm import Norm
from webmoe.layers.state import State
from webmoe.layers.weights import Weights


class TokenMixer(Protocol):
    """Attention, or something recurrent in its place."""

    state: State

    def __call__(self, x: Normed, **epilogue: Any) -> Tensor: ...


class Layer(Protocol):
    @property
    def mixer(self) -> TokenMixer: ...

    def __call__(self, x: Tensor) -> Tensor: ...


class Block:
    """The usual pre-norm layer."""

    def __init__(
        self,
        w: Weights,
        mixer: TokenMixer,
        mlp: FeedForward | MixtureOfExperts,
        mlp_norm: str = "ffn_norm",
        residual_scale: float = 1.0,
    ) -> None:
        self.attn_norm, self.mixer = Norm(w, "attn_norm"), mixer
        self.mlp_norm, self.mlp = Norm(w, mlp_norm), mlp
        self.residual_scale = residual_scale

    def __call__(self, x: Tensor) -> Tensor:
        mixed = self.mixer(self.attn_norm(x), scale=self.residual_scale, residual=x)
        x.tape.probe("attention", mixed, x)
        return self.mlp(self.mlp_norm(mixed), scale=self.residual_scale, residual=mixed)


@dataclass(frozen=True)
class Transformer:
    embedding: Embedding
    layers: Sequence[Layer]
    head: Head

    def hidden(self, tape: Tape, ids: Buffer) -> Tensor:
        """Records everything before the head."""
        x = self.embedding(tape, ids)
        tape.probe("embedding", x)
        for tape.layer, layer in enumerate(self.layers):
            x = layer(x)
            tape.probe("layer_output", x)
        tape.layer = None
        return x
