"""How much work to queue before looking, from what this GPU has been measured to take."""

import math

BATCH_SECONDS = 0.012  # of decoding to a readback: text flows evenly, and Stop is prompt
LAYER_SECONDS = 0.25  # the most for one submission: Windows resets a GPU after 2 s
CHUNK_SECONDS = 4.0  # between reports of prefill's progress
FIRST_CHUNK_TOKENS = 64
_SMOOTHING = 0.1


class Pace:
    def __init__(self, layers: int, round_trip_seconds: float) -> None:
        self._layers = layers
        self._round_trip_seconds = round_trip_seconds
        self._layer_seconds: float | None = None  # for one token
        self._faults = 1.0  # decayed counts; the first tokens expect to miss
        self._advanced = 4.0
        self._prefill_tokens_per_second: float | None = None

    def saw_layers(self, layers: int, seconds: float, waited_alone: bool) -> None:
        """`layers` of decoding took `seconds`: with a round trip, if nothing was queued behind."""
        if waited_alone:
            seconds = max(seconds - self._round_trip_seconds, seconds / 4)
        each = max(seconds, 1e-5) / layers
        known = self._layer_seconds or each
        # Uploads and other tabs only ever add time, so a low reading is trusted more.
        self._layer_seconds = known + (each - known) * (0.5 if each < known else _SMOOTHING)

    def saw_progress(self, layers: int, faulted: bool) -> None:
        keep = 0.5 ** (layers / (8 * self._layers))
        self._faults = self._faults * keep + faulted
        self._advanced = self._advanced * keep + layers

    def saw_chunk(self, tokens: int, seconds: float) -> None:
        self._prefill_tokens_per_second = tokens / max(seconds, 1e-4)

    def pass_layers(self) -> int:
        """Looking every n layers costs a round trip, and a fault wastes about half of n.

        The sum is least at the square root below, which is Young's interval between checkpoints.
        """
        if not self._layer_seconds:
            return self._layers
        layers_per_fault = self._advanced / max(self._faults, 1e-6)
        cost = 2 * self._round_trip_seconds / self._layer_seconds
        return max(round(math.sqrt(2 * cost * layers_per_fault)), 1)

    def token_seconds(self) -> float:
        return self._layers * self._layer_seconds if self._layer_seconds else math.inf

    def batch_tokens(self) -> int:
        return max(int(BATCH_SECONDS / self.token_seconds()), 1)

    def chunk_tokens(self) -> int:
        if not (rate := self._prefill_tokens_per_second):
            return FIRST_CHUNK_TOKENS
        seconds = min(CHUNK_SECONDS, LAYER_SECONDS * self._layers)
        return max(int(rate * seconds), FIRST_CHUNK_TOKENS)
