"""Finds the GPU, and says what it can do."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from webmoe.errors import WebmoeError
from webmoe.gpu.tuning import (
    DEFAULT_BINDING_BYTES,
    DEFAULT_WORKGROUP_BYTES,
    Tuning,
    choose_tuning,
)

FEATURES = ("limits",)
_LARGEST_BINDING_BYTES = 2**30  # larger allocations fail sooner, and save only a dispatch
_LARGEST_WORKGROUP_BYTES = 2**15


@dataclass(frozen=True)
class Adapter:
    handle: Any
    name: str
    software: bool
    tuning: Tuning
    system_bytes: int | None  # the computer's memory, where the browser tells

    async def renewed(self) -> "Adapter":
        """An adapter gives one device only."""
        return replace(self, handle=(await request_adapter()).handle)


async def request_adapter(features: Collection[str] | None = None) -> Adapter:
    """`features` names what may be used beyond WebGPU's floor; None allows all."""
    from js import navigator

    if not getattr(navigator, "gpu", None):
        raise WebmoeError(
            "no-webgpu",
            "This browser has no WebGPU here. Use a current Chrome, Edge, Safari or Firefox, and "
            "open the page over https or from localhost.",
        )
    handle = await navigator.gpu.requestAdapter(powerPreference="high-performance")
    if not handle:  # JavaScript's null is not None
        raise WebmoeError(
            "no-adapter",
            "The browser has WebGPU but offers no GPU. Turn on hardware acceleration in its "
            "settings, or start Chrome with --enable-unsafe-webgpu.",
        )
    info, limits = handle.info, handle.limits
    software = bool(getattr(info, "isFallbackAdapter", False))
    binding_bytes, workgroup_bytes = DEFAULT_BINDING_BYTES, DEFAULT_WORKGROUP_BYTES
    if features is None or "limits" in features:
        largest = min(limits.maxStorageBufferBindingSize, limits.maxBufferSize)
        binding_bytes = min(largest, _LARGEST_BINDING_BYTES)
        workgroup_bytes = min(limits.maxComputeWorkgroupStorageSize, _LARGEST_WORKGROUP_BYTES)
    system_gigabytes = getattr(navigator, "deviceMemory", None)
    return Adapter(
        handle,
        info.description or f"{info.vendor} {info.architecture}".strip() or "unnamed GPU",
        software,
        choose_tuning(binding_bytes, workgroup_bytes, software),
        int(system_gigabytes * 2**30) if system_gigabytes else None,
    )
