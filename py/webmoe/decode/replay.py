"""The first uncommitted pass: how far it is known to be good, and how it goes on after a miss.

The host loads all that the pass wanted, and plays it again from the first mixture that missed:
each leg of the tape as soon as its experts are in.
"""

from collections.abc import Callable

from webmoe.decode.machine import Machine
from webmoe.gpu.buffers import WORD_BYTES, View
from webmoe.gpu.kernels.mixture import ABSENT, CHOICE_WORDS, LAYER_CHOICE_BYTES, TOKEN_CHOICES
from webmoe.gpu.tape import Extent

# When this many mixtures miss, some guess is wrong and the pass will be refused again. It then
# guesses better, so the last ranks, which are wrong nearly half the time, can wait for that.
_MANY_MIXTURES = 12
_DOUBTED_SHARE = 1 / 4


class Replay:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._mixtures = machine.program.token_tape.mixtures
        self.choices = View(TOKEN_CHOICES, 0, len(self._mixtures) * LAYER_CHOICE_BYTES)
        self.begin()

    def begin(self) -> None:
        self.step = 0  # those before it are played, and need not be again
        self.mixture = 0  # those before it did not miss
        self.promising = False  # whether it was resumed with all that it asked for
        self._resumed = False

    def misses(self, choices: memoryview, stop: int) -> dict[int, list[int]]:
        """The choices of each mixture before `stop` that missed."""
        words, wanted = choices.cast("I"), {}
        size = self._machine.program.used * CHOICE_WORDS
        for mixture in range(self.mixture, stop):
            at = mixture * LAYER_CHOICE_BYTES // WORD_BYTES
            if ABSENT in words[at + 1 : at + size : CHOICE_WORDS]:
                wanted[mixture] = words[at : at + size : CHOICE_WORDS].tolist()
        return wanted

    def advance(self, stop: int) -> None:
        """No mixture before `stop` missed."""
        self._machine.pace.saw_progress(stop - self.mixture, faulted=False)
        self.step, self.mixture = self._mixtures[stop - 1].steps.stop, stop

    def commit(self, passes: int) -> None:
        """This pass and those behind it, `passes` in all, ended with no miss."""
        self._machine.pace.saw_progress(passes * len(self._mixtures) - self.mixture, faulted=False)
        self.begin()

    def fault(self, wanted: dict[int, list[int]], tripped: bool) -> None:
        first = min(wanted)
        self._machine.pace.saw_progress(first - self.mixture, faulted=True)
        self.step, self.mixture = self._mixtures[first].steps.start, first
        if tripped:
            # That may have come after the miss, where it means nothing. Only a whole pass can tell.
            self.step = self.mixture = 0
        self.promising = self._resumed or len(wanted) < _MANY_MIXTURES
        self._resumed = True

    async def load(
        self,
        wanted: dict[int, list[int]],
        extent: Extent,
        launch: Callable[[], object],
        *,
        plays_early: bool,
    ) -> None:
        """Calls `launch` with the last bytes. If it `plays_early`, plays what it can before."""
        machine, player = self._machine, self._machine.token

        def on_reach(mixture: int | None) -> None:
            if mixture is None:
                launch()
            elif plays_early:
                stop = player.leg_start(self._mixtures[mixture].steps.start)
                if stop > self.step:
                    player.play(extent, self.step, stop)
                    self.step = stop

        if plays_early:
            player.prepare(extent, self.step)
        doubts = 0 if self.promising else int(machine.program.used * _DOUBTED_SHARE)
        await machine.pager.serve(wanted, on_reach, doubts)
