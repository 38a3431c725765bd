"""Remembers which experts were hot, so that a later visit starts with them in the slots."""

import json
from collections.abc import Sequence
from contextlib import suppress

from webmoe.experts.slots import SlotTable
from webmoe.weights.base import Store

_NAME = "hot-experts"
_VERSION = 1


async def save_heat(store: Store, tables: Sequence[SlotTable]) -> None:
    note = {"version": _VERSION, "hottest": [table.hottest() for table in tables]}
    await store.save_note(_NAME, json.dumps(note).encode())


async def restore_heat(store: Store, tables: Sequence[SlotTable]) -> None:
    """The note is only a hint, so one that is missing, damaged or newer changes nothing."""
    with suppress(ValueError, TypeError, LookupError):
        note = json.loads(await store.load_note(_NAME) or b"")
        if note["version"] == _VERSION:
            for table, hottest in zip(tables, note["hottest"], strict=True):
                for place, expert in enumerate(hottest):
                    table.frequency[expert] = 1 - place / len(hottest)
