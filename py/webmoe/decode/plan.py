"""The execution plan: how a request runs. docs/plans.md describes each setting."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from webmoe.errors import ParameterError
from webmoe.gpu.kernels.sampling import RECORDS

F16_LARGEST = 65504.0


@dataclass(frozen=True)
class Plan:
    """None means that the engine chooses, from what it measures."""

    kernel_path: Literal["tiled", "vector"] = "tiled"  # for the prompt
    routing: Literal["gpu", "cpu"] = "gpu"
    command_batching: bool = True  # False submits each layer by itself
    multi_token: bool = True
    batch_tokens: int | None = None
    readback_interval: int = 1  # batches to a readback
    ring_size: int = 3  # readbacks in flight
    stop_check: Literal["token", "batch"] = "token"
    pass_layers: int | None = None
    chunk_tokens: int | None = None
    max_tokens: int | None = None
    guard: bool = True
    guard_threshold: float = F16_LARGEST


_CHOICES = {
    "kernel_path": ("tiled", "vector"),
    "routing": ("gpu", "cpu"),
    "stop_check": ("token", "batch"),
}
_LARGEST = {"batch_tokens": RECORDS, "readback_interval": RECORDS, "ring_size": 8}


def resolve(overrides: object) -> Plan:
    if overrides is None:
        return Plan()
    if not isinstance(overrides, Mapping):
        raise bad_parameter("plan", "an object", overrides)
    names = [field.name for field in fields(Plan)]
    for name, value in overrides.items():
        if name not in names:
            raise bad_parameter("plan", f"made of {', '.join(names)}", name)
        _check(name, value)
    plan = replace(Plan(), **overrides)
    if not plan.multi_token and (plan.batch_tokens or 1) * plan.readback_interval > 1:
        raise bad_parameter("plan.multi_token", "true for batches of several tokens", False)
    if (tokens := (plan.batch_tokens or 1) * plan.readback_interval) > RECORDS:
        raise ParameterError(
            "plan.batch_tokens", f"times readback_interval is {tokens}, and can be {RECORDS}"
        )
    return plan


def _check(name: str, value: Any) -> None:
    default = getattr(Plan, name)
    if name in _CHOICES:
        valid, wanted = value in _CHOICES[name], " or ".join(map(repr, _CHOICES[name]))
    elif isinstance(default, bool):
        valid, wanted = isinstance(value, bool), "true or false"
    elif name == "guard_threshold":
        valid = type(value) in (int, float) and 0 < value <= F16_LARGEST
        wanted = f"above 0 and at most {F16_LARGEST:.0f}"
    else:
        largest = _LARGEST.get(name, 2**31)
        valid = value is default or (type(value) is int and 1 <= value <= largest)
        wanted = f"a whole number from 1 to {largest}"
    if not valid:
        raise bad_parameter(f"plan.{name}", wanted, value)


def bad_parameter(name: str, wanted: str, value: object) -> ParameterError:
    return ParameterError(name, f"must be {wanted}, not {value!r:.60}")
