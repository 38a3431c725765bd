"""What a model is and what it needs, from its header alone."""

from dataclasses import replace
from typing import Any

from webmoe.decode.memory import Planner, default_budget
from webmoe.decode.program import Program
from webmoe.gpu.adapter import request_adapter
from webmoe.models import architecture_of
from webmoe.options import wishes_from
from webmoe.text.load import check_supported
from webmoe.weights.base import Store
from webmoe.weights.store import open_store


def describe(store: Store, planner: Planner, program: Program) -> dict[str, Any]:
    name = store.header.metadata.get("general.name")
    return {
        "id": store.id,
        "name": name if name and isinstance(name, str) else store.name,
        "architecture": architecture_of(store.header),
        "layers": len(program.model.layers),
        "experts": program.experts,
        "expertsUsed": program.used,
        "contextLength": program.layout.context_tokens,
        "maxContextLength": planner.trained_context,
        "vocabularySize": program.vocabulary,
        "sizeBytes": store.size_bytes,
        "onDemand": store.on_demand,
    }


async def default_gpu_memory() -> int:
    """The budget, in bytes, of a `load` that names none."""
    return default_budget((await request_adapter()).system_bytes)


async def inspect(
    source: Any, *, context_length: int | None = None, gpu_memory: int | None = None
) -> dict[str, Any]:
    """Downloads no weights."""
    adapter = await request_adapter()
    wishes = wishes_from(adapter, gpu_memory, None, context_length)
    store = await open_store(source)
    try:
        planner = Planner(store.header, adapter.tuning)
        check_supported(store.header.metadata)
        program = planner.closest(wishes)
        wishes = replace(wishes, context_tokens=program.layout.context_tokens)
        return describe(store, planner, program) | {
            "fits": program.gpu_bytes <= (wishes.budget_bytes or 0),
            "minimumGpuBytes": planner.smallest(program).gpu_bytes,
            "residentGpuBytes": planner.roomy(wishes).gpu_bytes,
            "budgetBytes": wishes.budget_bytes,
            "slotsPerLayer": program.layout.expert_slots,
            "cachedBytes": await store.cached_bytes(),
            "parts": store.parts,
        }
    finally:
        await store.close()
