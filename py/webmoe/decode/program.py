"""A model laid out for the GPU: its two tapes and every buffer they need. No device here."""

from collections.abc import Sequence

from webmoe.errors import WebmoeError
from webmoe.gpu.buffers import Buffer, View, misshapen
from webmoe.gpu.dequantize import RANGE
from webmoe.gpu.kernels.mixture import Pool
from webmoe.gpu.kernels.sampling import Sampler
from webmoe.gpu.player import TIMESTAMPS
from webmoe.gpu.tape import Tape
from webmoe.gpu.upload import STAGING_BYTES, UPLOAD_BUFFERS
from webmoe.layers.weights import Layout, Weights
from webmoe.models import ARCHITECTURES, architecture_of
from webmoe.weights.gguf import Header

_READBACK_BYTES = 2**20  # the ring of readback buffers stays under this


class Program:
    def __init__(self, header: Header, layout: Layout) -> None:
        self.layout = layout
        weights = Weights(header, layout)
        self.model = model = ARCHITECTURES[architecture_of(header)](weights)
        self.download_order = weights.download_order()
        self.resident = list(weights.resident.values())
        if weights.unused:
            raise WebmoeError(
                "unsupported-model",
                f"This model has a tensor that its architecture does not use here: "
                f"{next(iter(weights.unused))!r:.80}. Ignoring it could give wrong answers.",
            )
        self.vocabulary = model.head.output.matrix.rows
        if model.embedding.vocabulary != self.vocabulary:
            raise misshapen("token_embd", f"{model.embedding.vocabulary} tokens", self.vocabulary)
        tokens = header.metadata.get("tokenizer.ggml.tokens")
        if isinstance(tokens, Sequence) and len(tokens) > self.vocabulary:
            raise misshapen("the tokenizer", f"{len(tokens)} tokens", self.vocabulary)

        mixtures = len(self.download_order) - 1  # each has a group, after the dense weights
        self.used = weights.count("expert_used_count") if mixtures else 0
        self.sampler = sampler = Sampler(
            self.vocabulary, layout.context_tokens, mixtures, self.used
        )
        tripped = View(sampler.report, 0, 4)
        tuning = layout.tuning if layout.half_cache else layout.tuning.in_floats()

        # The chunk tape stops short of the head: a prompt's last token takes the other tape.
        self.chunk_tape = Tape(tuning, layout.chunk_tokens, True, tripped)
        self.chunk_hidden = model.hidden(self.chunk_tape, sampler.ids)
        self.token_tape = Tape(tuning, 1, False, tripped)
        self.token_hidden = model.hidden(self.token_tape, sampler.ids)
        head_start = len(self.token_tape)
        self.logits = model.head(self.token_hidden)
        self.head_steps = range(head_start, len(self.token_tape))
        self.token_tape.probe("logits", self.logits)
        sampler(self.logits)
        self.pools: list[Pool] = [mixture.pool for mixture in self.token_tape.mixtures]

        states = [layer.mixer.state for layer in model.layers]
        fleeting = [state for state in states if state.rewind_tokens is not None]
        self.rewind_tokens = min((state.rewind_tokens or 0 for state in fleeting), default=None)
        self.snapshots = {
            buffer: Buffer(f"{buffer.name} snapshot", buffer.size_bytes)
            for state in fleeting
            for buffer in state.buffers
        }
        self.state_buffers = [buffer for state in states for buffer in state.buffers]
        self.buffers = self.chunk_tape.place() | self.token_tape.place()
        self.buffers |= {*self.snapshots.values(), *UPLOAD_BUFFERS, RANGE, TIMESTAMPS}

    @property
    def gpu_bytes(self) -> int:
        transfers = STAGING_BYTES + _READBACK_BYTES
        return transfers + sum(buffer.allocated_bytes for buffer in self.buffers)

    @property
    def slot_bytes(self) -> int:
        """What one more slot in every layer takes."""
        return sum(matrix.slot_bytes for pool in self.pools for matrix in pool.matrices)

    @property
    def experts(self) -> int:
        return max((pool.experts for pool in self.pools), default=0)
