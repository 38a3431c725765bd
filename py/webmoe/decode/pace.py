"""How much work to queue before looking, from what this GPU has been measured to take."""

import math

BATCH_SECONDS = 0.012  # of decoding to a readback: text flows evenly, and Stop is prompt
LAYER_SECONDS = 0.25  # the most for one submission: Windows resets a GPU after 2 s
CHUNK_SECONDS = 4.0  # between reports of prefill's progress
FIRST_CHUNK_TOKENS = 64
_SMOOTHING = 0.1
_TRIP_FACTOR = 3  # a look also costs the host's own work, and leaves the GPU to start from idle
_CLOCK_SECONDS = 1e-4  # browsers tell the time no more finely


class Pace:
    def __init__(self, layers: int) -> None:
        self.token_seconds = math.inf
        self._layers = layers
        # The least that was seen, since downloads and other tabs only ever add time.
        self._round_trip_seconds = self._layer_seconds = math.inf
        self._faults = 1.0  # decayed counts; the first tokens expect to miss
        self._advanced = 4.0
        self._prefill_tokens_per_second: float | None = None

    def saw_tokens(self, tokens: int, seconds: float) -> None:
        each = max(seconds, _CLOCK_SECONDS) / tokens
        known = min(self.token_seconds, each * 2)
        self.token_seconds = known + (each - known) * (0.5 if each < known else _SMOOTHING)

    def saw_trial(self, layers: int, seconds: float, empty_seconds: float) -> None:
        """A round trip took `seconds` with `layers` in it, and `empty_seconds` with none."""
        self._round_trip_seconds = min(self._round_trip_seconds, max(empty_seconds, _CLOCK_SECONDS))
        each = max(seconds - self._round_trip_seconds, _CLOCK_SECONDS) / layers
        self._layer_seconds = min(self._layer_seconds, each)

    def saw_progress(self, layers: int, faulted: bool) -> None:
        keep = 0.5 ** (layers / (8 * self._layers))
        self._faults = self._faults * keep + faulted
        self._advanced = self._advanced * keep + layers

    def saw_chunk(self, tokens: int, seconds: float) -> None:
        self._prefill_tokens_per_second = tokens / max(seconds, 1e-4)

    def pass_layers(self, promising: bool = False) -> int:
        """Looking every n layers costs a round trip, and a fault wastes about half of n.

        The sum is least at the square root below, which is Young's interval between checkpoints.
        A `promising` pass will probably commit.
        """
        if self._layer_seconds == math.inf:
            return self._layers
        layers_per_fault = self._advanced / max(self._faults, 1e-6)
        cost = _TRIP_FACTOR * self._round_trip_seconds / self._layer_seconds
        layers = max(round(math.sqrt(2 * cost * layers_per_fault)), 1)
        # A pass ends in a round trip anyway, so a short last stretch is not worth another.
        if 2 * layers <= self._layers:
            return layers
        # A second pass spares a trip if the first commits, and else runs while the host reads.
        passes = 2 if promising and self._layers <= 2 * cost else 1
        return max(layers, passes * self._layers)

    def batch_tokens(self) -> int:
        return max(int(BATCH_SECONDS / self.token_seconds), 1)

    def chunk_tokens(self) -> int:
        if not (rate := self._prefill_tokens_per_second):
            return FIRST_CHUNK_TOKENS
        seconds = min(CHUNK_SECONDS, LAYER_SECONDS * self._layers)
        return max(int(rate * seconds), FIRST_CHUNK_TOKENS)
