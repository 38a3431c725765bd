"""One WebGPU device: its buffers, its pipelines and its queue."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from webmoe.bridge import js_module, to_js
from webmoe.errors import WebmoeError
from webmoe.gpu.adapter import Adapter
from webmoe.gpu.buffers import Buffer, View
from webmoe.gpu.shaders import Kernel, compose

# GPUBufferUsage and GPUShaderStage
MAP_WRITE, COPY_SRC, COPY_DST, UNIFORM, STORAGE, QUERY_RESOLVE = 2, 4, 8, 64, 128, 512
_COMPUTE = 4
_DEFAULT_BUFFER_BYTES = 256 * 2**20
_LOSS_NOTICE_SECONDS = 0.25


class Compiled(NamedTuple):
    pipeline: Any
    layout: Any
    bindings: tuple[str, ...]


class Device:
    def __init__(self, adapter: Adapter, handle: Any, runtime: Any) -> None:
        self.adapter = adapter
        self.handle = handle
        self.runtime = runtime  # web/runtime/tape.js
        self.queue = runtime.Queue.new(handle)
        self.buffers: dict[Buffer, Any] = {}
        self._kernels: dict[Kernel, asyncio.Future[Compiled]] = {}

    @classmethod
    async def open(cls, adapter: Adapter) -> Device:
        limits = adapter.limits
        wanted = {
            "requiredFeatures": [f for f in ["timestamp-query"] if adapter.handle.features.has(f)],
            "requiredLimits": {
                "maxStorageBufferBindingSize": limits.binding_bytes,
                "maxBufferSize": max(limits.binding_bytes, _DEFAULT_BUFFER_BYTES),
                "maxComputeInvocationsPerWorkgroup": limits.workgroup_threads,
                "maxComputeWorkgroupSizeX": limits.workgroup_threads,
                "maxComputeWorkgroupStorageSize": limits.workgroup_bytes,
            },
        }
        handle, runtime = await asyncio.gather(
            adapter.handle.requestDevice(to_js(wanted)), js_module("tape")
        )
        return cls(adapter, handle, runtime)

    async def keep_only(self, buffers: Collection[Buffer]) -> list[Buffer]:
        """Frees every other buffer, then allocates those that are new, which it returns."""
        self.queue.submit()
        for stale in self.buffers.keys() - buffers:
            self.buffers.pop(stale).destroy()
        new = [buffer for buffer in buffers if buffer not in self.buffers]
        self.handle.pushErrorScope("out-of-memory")
        usage = STORAGE | UNIFORM | COPY_SRC | COPY_DST | QUERY_RESOLVE
        made = {buffer: self.create(buffer.allocated_bytes, usage) for buffer in new}
        failed = True  # also if this is cancelled
        try:
            failed = bool(await self.wait(self.handle.popErrorScope()))
        finally:
            for handle in made.values() if failed else ():
                handle.destroy()
        if failed:
            gigabytes = sum(buffer.allocated_bytes for buffer in buffers) / 1e9
            raise WebmoeError(
                "out-of-memory",
                f"The GPU could not allocate the {gigabytes:.2f} GB that this model needs. Close "
                "other programs that use it, shorten the context, or choose a smaller model.",
            )
        self.buffers |= made
        return new

    def create(self, size_bytes: int, usage: int) -> Any:
        return self.handle.createBuffer(size=size_bytes, usage=usage)

    def compile(self, kernel: Kernel, dynamic: str | None = None) -> asyncio.Future[Compiled]:
        """Starts at once, so that the browser compiles many in parallel."""
        if kernel not in self._kernels:
            shader = compose(kernel)
            entries = [
                {
                    "binding": index,
                    "visibility": _COMPUTE,
                    "buffer": {"type": kind, "hasDynamicOffset": name == dynamic},
                }
                for index, (name, kind) in enumerate(shader.bindings.items())
            ]
            layout = self.handle.createBindGroupLayout(to_js({"entries": entries}))
            descriptor = {
                "layout": self.handle.createPipelineLayout(to_js({"bindGroupLayouts": [layout]})),
                "compute": {"module": self.handle.createShaderModule(code=shader.code)},
            }
            promise = self.handle.createComputePipelineAsync(to_js(descriptor))

            async def compiled() -> Compiled:
                return Compiled(await self.wait(promise), layout, tuple(shader.bindings))

            self._kernels[kernel] = asyncio.ensure_future(compiled())
        return asyncio.shield(self._kernels[kernel])

    def write(self, buffer: Buffer, content: bytes, offset: int = 0) -> None:
        self.queue.write(self.buffers[buffer], offset, to_js(content))

    def write_each(self, writes: Iterable[tuple[Buffer, bytes]]) -> None:
        self.queue.writeEach(to_js([(self.buffers[buffer], content) for buffer, content in writes]))

    def copy(self, source: View, target: Buffer, offset: int = 0) -> None:
        source_handle, target_handle = self.buffers[source.buffer], self.buffers[target]
        self.queue.copy(source_handle, source.offset, target_handle, offset, source.size_bytes)

    def start_read(self, views: Iterable[View]) -> Any:
        """Submits what is encoded so far, and reads the views once it has run."""
        ranges = [[self.buffers[buffer], offset, size] for buffer, offset, size in views]
        return self.queue.read(to_js(ranges))

    async def read(self, views: Sequence[View]) -> bytes:
        return await self.finish_read(self.hurry(self.start_read(views)))

    async def finish_read(self, reading: Any) -> bytes:
        content: bytes = (await self.wait(reading.done)).to_bytes()
        return content

    def hurry(self, pending: Any) -> Any:
        """Spins a core so that `pending` ends sooner: for when the GPU has nothing else to do."""
        if not self.adapter.software:
            self.queue.nudge(pending)
        return pending

    async def wait(self, outcome: Any) -> Any:
        """Awaits a WebGPU promise, and explains its failure."""
        from pyodide.ffi import JsException

        try:
            return await outcome
        except JsException as error:
            raise await self._explain(error) from error

    async def _explain(self, error: Exception) -> WebmoeError:
        lost = asyncio.ensure_future(self.handle.lost)
        if (await asyncio.wait([lost], timeout=_LOSS_NOTICE_SECONDS))[0]:
            cause = lost.result().message or "no reason given"
            return WebmoeError("device-lost", f"The GPU was lost ({cause}). Load the model again.")
        return WebmoeError("gpu-error", f"WebGPU refused a command. Please report this: {error}")

    def close(self) -> None:
        self.buffers.clear()
        self.handle.destroy()
