"""What a request asked to see of the computation: probes, logits and routing."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from webmoe.bridge import import_numpy
from webmoe.decode.arrays import read_rows
from webmoe.decode.machine import Machine
from webmoe.decode.plan import bad_parameter
from webmoe.errors import ParameterError
from webmoe.gpu.buffers import WORD_BYTES
from webmoe.gpu.kernels.mixture import CHOICE_WORDS
from webmoe.gpu.tape import Probe

STAGES = ("embedding", "attention", "router", "experts", "layer_output", "logits")
MAX_WATCHED_BYTES = 2**30
_SUMMARY_BYTES = 1024  # what a probe's result takes in the heap, without its values


@dataclass(frozen=True)
class Request:
    stage: str
    layers: Collection[int] | None = None  # None: all
    tokens: Collection[int] | None = None  # positions, from the start of the prompt
    values: bool = False  # in place of a summary


def parse_probes(probes: object, layers: int) -> list[Request]:
    if not isinstance(probes, list) or not all(isinstance(probe, Mapping) for probe in probes):
        raise bad_parameter("probes", "a list of objects", probes)
    for probe in probes:
        if unknown := probe.keys() - {"stage", "layers", "tokens", "values"}:
            raise bad_parameter("probes", "made of stage, layers, tokens and values", unknown.pop())
        if probe.get("stage") not in STAGES:
            raise bad_parameter("probes.stage", f"one of {', '.join(STAGES)}", probe.get("stage"))
        if not isinstance(probe.get("values", False), bool):
            raise bad_parameter("probes.values", "true or false", probe["values"])
        for key, limit in (("layers", layers), ("tokens", 2**31)):
            given = [] if probe.get(key) is None else probe[key]
            if not isinstance(given, list) or any(
                type(n) is not int or not 0 <= n < limit for n in given
            ):
                raise bad_parameter(
                    f"probes.{key}", f"a list of numbers from 0 to {limit - 1}", given
                )
    return [
        Request(**{**probe, **{key: set(v) for key, v in probe.items() if isinstance(v, list)}})
        for probe in probes
    ]


def _switch(execution: Mapping[str, Any], name: str) -> bool:
    if not isinstance(value := execution.get(name, False), bool):
        raise bad_parameter(name, "true or false", value)
    return value


class Watch:
    """Holds what a pass showed until it commits, so that a pass that is redone leaves no trace."""

    def __init__(self, machine: Machine, execution: Mapping[str, Any], most_tokens: int) -> None:
        self._machine = machine
        program = machine.program
        self._requests = parse_probes(execution.get("probes", []), len(program.model.layers))
        self.logits = _switch(execution, "return_logits")
        self.routing = _switch(execution, "return_routing")
        self.active = bool(self._requests or self.logits or self.routing)
        if self.logits and most_tokens * program.vocabulary * WORD_BYTES > MAX_WATCHED_BYTES:
            limit = MAX_WATCHED_BYTES // (program.vocabulary * WORD_BYTES)
            raise ParameterError(
                "return_logits",
                f"takes at most {limit:,} tokens of prompt and max_tokens, not {most_tokens:,}",
            )
        self._probed_bytes = 0
        self._committed: defaultdict[str, list[Any]] = defaultdict(list)
        self._pending: defaultdict[str, list[Any]] = defaultdict(list)

    async def begin(self) -> None:
        """Starts, or starts again, from the first token."""
        self._committed.clear()
        self._pending.clear()
        self._probed_bytes = 0
        if self.active:
            self._numpy = await import_numpy()

    def wants(self, stage: str, layer: int | None, position: int, tokens: int) -> bool:
        if self.logits and stage == "logits":
            return True
        return any(self._matching(stage, layer, range(position, position + tokens)))

    def _matching(
        self, stage: str, layer: int | None, positions: range
    ) -> list[tuple[Request, int]]:
        return [
            (request, position)
            for request in self._requests
            if request.stage == stage
            and (layer is None or request.layers is None or layer in request.layers)
            for position in positions
            if request.tokens is None or position in request.tokens
        ]

    async def sample(self, probe: Probe, position: int, tokens: int) -> None:
        device = self._machine.device
        rows = await read_rows(device, probe.value, tokens)
        if probe.baseline:
            rows = rows - await read_rows(device, probe.baseline, tokens)
        if self.logits and probe.stage == "logits":
            self._pending["logits"].append(rows)
        for request, at in self._matching(
            probe.stage, probe.layer, range(position, position + tokens)
        ):
            row = rows[at - position]
            self._probed_bytes += _SUMMARY_BYTES + request.values * row.nbytes
            if self._probed_bytes > MAX_WATCHED_BYTES:
                raise ParameterError("probes", "gather too much; name fewer layers or tokens")
            found = {"values": row.copy()} if request.values else self._summary(row)
            self._pending["probes"].append(
                {"stage": probe.stage, "layer": probe.layer, "token": at, **found}
            )

    def _summary(self, row: Any) -> dict[str, Any]:
        finite = row[self._numpy.isfinite(row)].astype("float64")
        return {
            **{
                name: float(getattr(finite, name)()) if finite.size else None
                for name in ("min", "max", "mean")
            },
            "zeros": int((row == 0).sum()),
            "nans": int(self._numpy.isnan(row).sum()),
            "infinities": int(self._numpy.isinf(row).sum()),
        }

    def routed(self, choices: bytes) -> None:
        if self.routing:
            shape = (-1, self._machine.program.used, CHOICE_WORDS)
            self._pending["layers"].append(self._numpy.frombuffer(choices, "uint32").reshape(shape))

    def commit(self) -> None:
        if layers := self._pending.pop("layers", None):
            self._committed["choices"].append(self._numpy.stack(layers, axis=1))
        for name, items in self._pending.items():
            self._committed[name] += items
        self._pending.clear()

    def extras(self) -> dict[str, Any]:
        """A row for each token that went in: the prompt, and all of the output but its last."""
        extras: dict[str, Any] = {}
        if self._requests:
            extras["probes"] = sorted(self._committed["probes"], key=lambda probe: probe["token"])
        if self._committed["logits"]:
            extras["logits"] = self._numpy.concatenate(self._committed["logits"])
        if self._committed["choices"]:
            choices = self._numpy.concatenate(self._committed["choices"])
            weights = choices[..., 2].copy().view("float32")
            extras["routing"] = {"experts": choices[..., 0].astype("int32"), "weights": weights}
        return extras
