"""Running a model's Python records a tape: the dispatches of one pass, to replay for any token.

Recording touches no device. player.py binds a tape to one.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from webmoe.gpu.buffers import WORD_BYTES, Buffer, View, whole
from webmoe.gpu.matrix import Shard
from webmoe.gpu.shaders import Kernel
from webmoe.gpu.tuning import Tuning

if TYPE_CHECKING:
    from webmoe.gpu.kernels.mixture import Mixture

CURSOR = Buffer("cursor", 16)  # wgsl/parts/cursor.wgsl


class Extent(NamedTuple):
    """What the host knows of a pass when it plays it. Workgroup counts depend on nothing else."""

    tokens: int = 1
    keys: int = 1  # at least the position plus one
    draws: bool = False
    filters: bool = False
    logprobs: bool = False


type Grid = Callable[[Extent], tuple[int, int, int]]  # an x of 0 leaves the dispatch out


@dataclass(eq=False)
class Tensor:
    """Activations: `width` floats for each token of a pass."""

    tape: Tape
    width: int


type Binding = Tensor | Buffer | View


class Step(NamedTuple):
    kernel: Kernel
    bindings: dict[str, Binding]


class Probe(NamedTuple):
    """After `step` steps, `value - baseline` is the result of a stage."""

    step: int
    stage: str
    layer: int | None
    value: Tensor
    baseline: Tensor | None


class Tape:
    """A `tiled` tape takes a chunk of up to `capacity` tokens; the other kind takes one."""

    def __init__(
        self, tuning: Tuning, capacity: int, tiled: bool, tripped: View | None = None
    ) -> None:
        self.tuning = tuning
        self.capacity = capacity
        self.tiled = tiled
        self.tripped = tripped  # the word that the guard sets
        self.steps: list[Step] = []
        self.grids: dict[Kernel, Grid] = {}
        self.labels: dict[Kernel, str] = {}
        self.probes: list[Probe] = []
        self.mixtures: list[Mixture] = []
        self.shared: dict[Hashable, Tensor] = {}  # what a pass computes once for all layers
        self.layer: int | None = None  # the one being recorded
        self._last_use: dict[Tensor, int] = {}
        self._homes: dict[Tensor, Buffer] = {}

    def __len__(self) -> int:
        return len(self.steps)

    def tensor(self, width: int) -> Tensor:
        return Tensor(self, width)

    def dispatch(
        self, name: str, grid: Grid, shard: Shard | None = None, label: str = "", **arguments: Any
    ) -> None:
        """Upper-case arguments are the kernel's constants, lower-case ones its buffers.

        Steps with equal constants share a `grid`, so it may depend on nothing else.
        """
        if shard:
            arguments |= {
                "weights": shard.buffer,
                "FIRST_ROW": shard.first_row,
                "SHARD_ROWS": shard.rows,
                "SLOT_CHUNKS": shard.slot_chunks,
                "BYTES_THROUGH_F16": self.tuning.bytes_through_f16,
            }
        constants = tuple([item for item in arguments.items() if item[0].isupper()])
        bindings = {
            key: value for key, value in arguments.items() if value is not None and key.islower()
        }
        kernel = Kernel(name, constants, tuple(bindings), shard.segments if shard else ())
        self.grids.setdefault(kernel, grid)
        self.labels.setdefault(kernel, f"{name} {label}".strip())
        self.hold(bindings.values())
        self.steps.append(Step(kernel, bindings))

    def hold(self, bindings: Iterable[Binding | None]) -> None:
        """Keeps tensors intact until after the next step."""
        for binding in bindings:
            if isinstance(binding, Tensor):
                self._last_use[binding] = len(self.steps)

    def probe(self, stage: str, value: Tensor, baseline: Tensor | None = None) -> None:
        self.probes.append(Probe(len(self.steps), stage, self.layer, value, baseline))
        self.hold([value, baseline])

    def place(self) -> set[Buffer]:
        """Gives each tensor a buffer from the pool, and returns all that the tape binds.

        A chunk's tensors are large, and share buffers once they are dead. A token's are small, and
        each keeps its own, so that a pass can be resumed from any step.
        """
        buffers: set[Buffer] = set()
        free: defaultdict[int, list[Buffer]] = defaultdict(list)
        deaths = defaultdict(list)
        for tensor, last in self._last_use.items():
            deaths[last].append(tensor)
        for index, step in enumerate(self.steps):
            for binding in step.bindings.values():
                if isinstance(binding, Tensor) and binding not in self._homes:
                    size = self.capacity * binding.width * WORD_BYTES
                    name = f"{'chunk' if self.tiled else 'token'} tensor {len(self._homes)}"
                    self._homes[binding] = free[size].pop() if free[size] else Buffer(name, size)
                buffers.add(self.view(binding).buffer)
            for tensor in deaths[index] if self.tiled else ():
                free[self._homes[tensor].size_bytes].append(self._homes[tensor])
        return buffers

    def view(self, binding: Binding) -> View:
        if isinstance(binding, View):
            return binding
        return whole(self._homes[binding] if isinstance(binding, Tensor) else binding)

    def rows(self, tensor: Tensor, first: int, count: int) -> View:
        row_bytes = tensor.width * WORD_BYTES
        return View(self._homes[tensor], first * row_bytes, count * row_bytes)
