"""Checks the options of `load` and its kin. Messages use JavaScript's names for them."""

from collections.abc import Collection

from webmoe.decode.memory import Wishes, default_budget
from webmoe.errors import WebmoeError
from webmoe.gpu.adapter import FEATURES, Adapter


def wishes_from(
    adapter: Adapter, gpu_memory: object, expert_slots: object, context_length: object
) -> Wishes:
    budget = None if gpu_memory is None else check_count("gpuMemory", gpu_memory)
    slots = None if expert_slots is None else check_count("expertSlots", expert_slots)
    context = None if context_length is None else check_count("contextLength", context_length, 2)
    if budget is None and slots is None:
        budget = default_budget(adapter.system_bytes)
    return Wishes(budget, slots, context)


def check_count(name: str, value: object, least: int = 1) -> int:
    """JavaScript has one kind of number, so 4e9 counts as whole."""
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or not least <= value < 2**53
        or value % 1
    ):
        raise _bad_option(name, f"a whole number from {least}", value)
    return int(value)


def check_switch(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise _bad_option(name, "true or false", value)


def check_features(features: object) -> Collection[str] | None:
    if features is None:
        return None
    if not isinstance(features, list | tuple) or any(name not in FEATURES for name in features):
        raise _bad_option(
            "gpuFeatures", f"a list out of {', '.join(map(repr, FEATURES))}", features
        )
    return features


def _bad_option(name: str, wanted: str, value: object) -> WebmoeError:
    return WebmoeError("bad-option", f"{name} must be {wanted}, not {value!r:.60}.")
