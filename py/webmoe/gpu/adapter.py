"""Finds the GPU, and says what it can do."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from webmoe.errors import WebmoeError
from webmoe.gpu.tuning import Limits, Tuning, choose_tuning

FEATURES = ("limits", "packed-dots")
# Beyond these nothing gains, and a larger allocation fails sooner.
_USEFUL = Limits(binding_bytes=2**30, workgroup_bytes=48 * 2**10, workgroup_threads=1024)
# WGSL's packed dot products work anywhere, but are slower than floats where they are emulated.
_PACKED_DOT_VENDORS = ("nvidia", "amd", "intel")
_BEFORE_PACKED_DOTS = r"fermi|kepler|maxwell|gcn|rdna-1|gen-(7|8|9|11)"


@dataclass(frozen=True)
class Adapter:
    handle: Any
    name: str
    software: bool
    limits: Limits
    tuning: Tuning
    system_bytes: int | None  # the computer's memory, where the browser tells

    async def renewed(self) -> Adapter:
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
    info, limits = handle.info, Limits()
    software = bool(getattr(info, "isFallbackAdapter", False))
    features = FEATURES if features is None else features
    packed_dots = (
        "packed-dots" in features
        and has_packed_dots(info.vendor, info.architecture)
        and navigator.gpu.wgslLanguageFeatures.has("packed_4x8_integer_dot_product")
    )
    if "limits" in features:
        limits = Limits(*map(min, _offered(handle.limits), _USEFUL, strict=True))
    system_gigabytes = getattr(navigator, "deviceMemory", None)
    return Adapter(
        handle,
        info.description or f"{info.vendor} {info.architecture}".strip() or "unnamed GPU",
        software,
        limits,
        choose_tuning(limits, software, packed_dots),
        int(system_gigabytes * 2**30) if system_gigabytes else None,
    )


def has_packed_dots(vendor: str, architecture: str) -> bool:
    """By the names of `GPUAdapterInfo`."""
    return vendor in _PACKED_DOT_VENDORS and not re.match(_BEFORE_PACKED_DOTS, architecture)


def _offered(limits: Any) -> Limits:
    return Limits(
        min(limits.maxStorageBufferBindingSize, limits.maxBufferSize),
        limits.maxComputeWorkgroupStorageSize,
        min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX),
    )
