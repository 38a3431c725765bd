"""What a layer remembers of the text."""

from typing import NamedTuple

from webmoe.gpu.buffers import Buffer


class State(NamedTuple):
    buffers: tuple[Buffer, ...]
    # How many of the latest tokens can be taken back: all of a full KV cache (None), a chunk of
    # a ring, and none of a recurrent state.
    rewind_tokens: int | None
