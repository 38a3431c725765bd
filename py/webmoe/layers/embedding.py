"""The two ends of a model: tokens to vectors, and vectors to logits."""

from collections.abc import Sequence
from dataclasses import replace

from webmoe.gpu.buffers import Buffer, misshapen
from webmoe.gpu.kernels.gather import gather
from webmoe.gpu.kernels.products import Linear
from webmoe.gpu.matrix import Matrix, Piece
from webmoe.gpu.tape import Tape, Tensor
from webmoe.layers.norm import Norm
from webmoe.layers.weights import Weights


class Embedding:
    """When the table is `on_host`, the GPU holds only the rows of the pass at hand."""

    def __init__(self, w: Weights, scale: float = 1.0) -> None:
        self.scale = scale
        self.rows = w.rows("token_embd.weight")
        width = w.count("embedding_length")
        self.transposed = self.rows.format.columns != width
        self.vocabulary = self.rows.format.columns if self.transposed else self.rows.count
        if self.transposed and self.rows.count != width:
            raise misshapen(self.rows.name, f"{self.rows.format.columns} columns", width)
        self.can_leave_gpu = w.has("output.weight") and not self.transposed
        self.on_host = self.can_leave_gpu and w.layout.embedding_on_host
        if self.on_host:
            window = replace(self.rows.cut(0, w.layout.chunk_tokens), name="gathered rows")
            self.table = Matrix([[window]], w.layout.tuning.binding_bytes)
        else:
            self.table = w.matrix(["token_embd"])

    def __call__(self, tape: Tape, ids: Buffer) -> Tensor:
        return gather(tape, self.table, None if self.on_host else ids, self.scale, self.transposed)

    def pieces(self, tokens: Sequence[int]) -> list[Piece]:
        """What to upload ahead of a pass over `tokens`."""
        if not self.on_host:
            return []
        form, [shard] = self.rows.format, self.table.shards
        return [
            Piece(self.rows.cut(token, token + 1).span(0), form, shard.buffer, row * form.chunks)
            for row, token in enumerate(tokens)
        ]


class Head:
    """Without an output matrix, it is tied to the embedding table."""

    def __init__(
        self, w: Weights, norm: str = "output_norm", scale: float = 1.0, soft_cap: float = 0.0
    ) -> None:
        self.norm = Norm(w, norm)
        self.output = (
            w.linear("output") if w.has("output.weight") else Linear(w.matrix(["token_embd"]))
        )
        self.scale = scale
        self.soft_cap = soft_cap

    def __call__(self, x: Tensor) -> Tensor:
        return self.output(self.norm(x), scale=self.scale, soft_cap=self.soft_cap)
