"""Which tokens the GPU's state stands for, and how much of it a new prompt can keep."""

from collections.abc import Sequence
from typing import NamedTuple


class Mark(NamedTuple):
    length: int  # the tokens that the state has taken in
    written: int  # the furthest that any pass may have gone, committed or not
    parity: int  # which copy of a recurrent state is the committed one


class Prefix:
    """`rewind_tokens` is the least of the layers': see `State`."""

    def __init__(self, rewind_tokens: int | None) -> None:
        self.tokens: list[int] = []
        self.parity = 0
        self.guard_bits = 0  # of the laxest guard that any of the tokens passed
        self._rewind_tokens = rewind_tokens
        self._written = 0
        self._snapshot: Mark | None = None

    def rewind(self, prompt: Sequence[int]) -> bool:
        """Keeps what `prompt` can use, short of its last token. True: restore the snapshot."""
        pairs = zip(self.tokens, prompt[:-1], strict=False)
        shared = next(
            (index for index, (old, new) in enumerate(pairs) if old != new),
            min(len(self.tokens), len(prompt) - 1),
        )
        live, snapshot = Mark(len(self.tokens), self._written, self.parity), self._snapshot
        usable = [mark for mark in (live, snapshot) if mark and self._reaches(mark, shared)]
        mark = usable[0] if usable else Mark(0, 0, 0)
        del self.tokens[min(mark.length, shared) :]
        self._written, self.parity = mark.written, mark.parity
        if snapshot and snapshot.length > len(self.tokens):
            # What the snapshot holds beyond this point is about to be rewritten in other layers.
            self._snapshot = snapshot._replace(length=len(self.tokens))
        return mark is snapshot and mark is not live

    def _reaches(self, mark: Mark, shared: int) -> bool:
        if self._rewind_tokens is None:
            return True
        return mark.written - min(mark.length, shared) <= self._rewind_tokens

    def will_write(self, end: int) -> None:
        """Called before passes up to `end` are queued, in case their fate is never learned."""
        self._written = max(self._written, end)

    def commit(self, tokens: Sequence[int], passes: int) -> None:
        self.tokens += tokens
        self.parity ^= passes % 2

    def settle(self) -> None:
        """No queued pass will commit, so a recurrent state is exactly at the end of `tokens`."""
        if self._rewind_tokens == 0:
            self._written = len(self.tokens)

    def take_snapshot(self) -> None:
        self._snapshot = Mark(len(self.tokens), self._written, self.parity)
