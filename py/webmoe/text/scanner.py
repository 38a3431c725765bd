"""Watches streamed text for markers, holding back only what may yet turn out to be one."""

from collections.abc import Sequence


def scan(text: str, markers: Sequence[str], *, ended: bool) -> tuple[int, str | None]:
    """How much of `text` is certainly before any marker, and the marker if one is complete there.

    Of several, the one that is complete first wins, so it does not matter how the text was cut up.
    """
    found = [(at + len(marker), at, marker) for marker in markers if (at := text.find(marker)) >= 0]
    if found:
        return min(found)[1:]
    safe = len(text)
    for marker in () if ended else markers:
        at = text.find(marker[0], max(0, len(text) - len(marker) + 1), safe)
        while at >= 0 and not marker.startswith(text[at:]):
            at = text.find(marker[0], at + 1, safe)
        if at >= 0:
            safe = at
    return safe, None


class StopStrings:
    def __init__(self, stops: Sequence[str]) -> None:
        self.hit = False
        self._stops = stops
        self._held = ""

    def feed(self, text: str, *, ended: bool = False) -> str:
        """The text that may be shown now."""
        if self.hit:
            return ""
        text = self._held + text
        safe, stop = scan(text, self._stops, ended=ended)
        self.hit, self._held = stop is not None, text[safe:]
        return text[:safe]
