"""The finiteness guard, and the choice between the primary plan and its f32 fallback."""

import struct
from typing import Any

from webmoe.decode.plan import Plan

_F32_LARGEST_BITS = 0x7F7FFFFF
_ANYTHING = 0xFFFFFFFF


class Tripped(Exception):
    """A pass met a value that its precision cannot hold. It was not committed."""


def guard_bits(plan: Plan, half_cache: bool) -> int:
    """The largest magnitude that may enter the KV cache, for the cursor."""
    if not plan.guard:
        return _ANYTHING
    if not half_cache:
        return _F32_LARGEST_BITS
    return int.from_bytes(struct.pack("<f", plan.guard_threshold), "little")


class Fallback:
    def __init__(self) -> None:
        self.active = False
        self.tokens_left: int | None = None  # None: until it is reset
        self._trips = self._activations = self._returns = 0

    def trip(self) -> None:
        """The value that overflowed stays in the context, so the fallback has no limit."""
        self._trips += 1
        self.activate(None)

    def activate(self, tokens: int | None) -> None:
        self._activations += not self.active
        self.active, self.tokens_left = True, tokens

    def reset(self) -> None:
        self._returns += self.active
        self.active, self.tokens_left = False, None

    def spend(self, tokens: int) -> None:
        if self.tokens_left is not None:
            self.tokens_left -= tokens
            if self.tokens_left <= 0:
                self.reset()

    def stats(self) -> dict[str, Any]:
        return {
            "active": "fallback" if self.active else "primary",
            "fallbackTokensLeft": self.tokens_left,
            "guardTrips": self._trips,
            "toFallback": self._activations,
            "toPrimary": self._returns,
        }
