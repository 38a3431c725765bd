// Encodes what Python has decided: tapes, copies and readbacks. Each call across the FFI costs
// about as much as encoding a dispatch, so the loops over dispatches are here.

export { Conveyor } from "./tape/conveyor.js";

const NUDGE_EVERY_MS = 0.1;
const NUDGE_FOR_MS = 30;

/** `steps` is JSON: [kernel, [[buffer, offset, size], ...]], by index into the two lists. */
export function bindTape(device, kernels, buffers, steps) {
  return JSON.parse(steps).map(([kernel, bindings]) => ({
    kernel,
    pipeline: kernels[kernel].pipeline,
    group: device.createBindGroup({
      layout: kernels[kernel].layout,
      entries: bindings.map(([buffer, offset, size], binding) => ({
        binding,
        resource: { buffer: buffers[buffer], offset, size },
      })),
    }),
  }));
}

/** Wraps a promise, which Python may then await late or never. */
function pending(done) {
  const work = { done, settled: false };
  const settle = () => {
    work.settled = true;
  };
  done.then(settle, settle);
  return work;
}

/** A device's queue, in which all calls take effect in the order they are made. */
export class Queue {
  #device;
  #encoder;
  #pass;
  #failure;
  #idleReadbacks = [];
  #channel = new MessageChannel();

  constructor(device) {
    this.#device = device;
    device.pushErrorScope("validation");
    device.onuncapturederror = ({ error }) => {
      this.#failure ??= error;
    };
  }

  #commands() {
    this.#pass?.end();
    this.#pass = undefined;
    this.#encoder ??= this.#device.createCommandEncoder();
    return this.#encoder;
  }

  dispatch({ pipeline, group, offsets = [] }, x, y, z) {
    this.#pass ??= this.#commands().beginComputePass();
    this.#pass.setPipeline(pipeline);
    this.#pass.setBindGroup(0, group, offsets);
    this.#pass.dispatchWorkgroups(x, y, z);
  }

  /** `grids` has workgroup counts for each kernel. A kernel whose x is 0 is left out. */
  play(tape, start, stop, grids) {
    for (let index = start; index < stop; index++) {
      const [x, y, z] = grids[tape[index].kernel];
      if (x) this.dispatch(tape[index], x, y, z);
    }
  }

  /** Plays each step in a pass of its own, and writes two timestamps for it to `target`. */
  playTimed(tape, start, stop, grids, target) {
    const querySet = this.#device.createQuerySet({ type: "timestamp", count: 2 * (stop - start) });
    for (let index = start; index < stop; index++) {
      const at = 2 * (index - start);
      const timestampWrites = {
        querySet,
        beginningOfPassWriteIndex: at,
        endOfPassWriteIndex: at + 1,
      };
      this.#pass = this.#commands().beginComputePass({ timestampWrites });
      this.play(tape, index, index + 1, grids);
    }
    this.#commands().resolveQuerySet(querySet, 0, querySet.count, target, 0);
    this.submit();
    querySet.destroy();
  }

  copy(source, sourceOffset, target, targetOffset, size) {
    this.#commands().copyBufferToBuffer(source, sourceOffset, target, targetOffset, size);
  }

  write(target, offset, bytes) {
    this.submit();
    this.#device.queue.writeBuffer(target, offset, bytes);
  }

  /** Takes [target, bytes] for each write. */
  writeEach(writes) {
    for (const [target, bytes] of writes) this.write(target, 0, bytes);
  }

  submit() {
    if (!this.#encoder) return;
    this.#device.queue.submit([this.#commands().finish()]);
    this.#encoder = undefined;
  }

  /** Rejects if any call so far was invalid, since its results would be silent zeros. */
  async check() {
    const scope = this.#device.popErrorScope();
    this.#device.pushErrorScope("validation");
    const error = await scope;
    this.#failure ??= error;
    if (this.#failure) throw new Error(this.#failure.message);
  }

  /** Submits, and maps a staging buffer for writing again. */
  remap(buffer) {
    buffer.unmap();
    this.submit();
    return Object.assign(pending(buffer.mapAsync(GPUMapMode.WRITE)), { buffer });
  }

  /** Submits, and reads each [buffer, offset, size], end to end. */
  read(ranges) {
    return pending(this.#read(ranges));
  }

  async #read(ranges) {
    const size = ranges.reduce((sum, range) => sum + range[2], 0);
    const readback = this.#takeReadback(size);
    let at = 0;
    for (const [buffer, offset, length] of ranges) {
      this.copy(buffer, offset, readback, at, length);
      at += length;
    }
    this.submit();
    await Promise.all([this.check(), readback.mapAsync(GPUMapMode.READ, 0, size)]);
    const bytes = readback.getMappedRange(0, size).slice();
    readback.unmap();
    this.#idleReadbacks.push(readback);
    return bytes;
  }

  #takeReadback(size) {
    const idle = this.#idleReadbacks.pop();
    if (idle?.size >= size) return idle;
    idle?.destroy();
    return this.#device.createBuffer({
      size,
      usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
    });
  }

  /** Browsers look for finished work only now and then, unless commands keep arriving. */
  nudge(work) {
    this.#nudge(work);
  }

  async #nudge(work) {
    const started = performance.now();
    for (let now = started, nudged = 0; !work.settled && now - started < NUDGE_FOR_MS; ) {
      if (now - nudged >= NUDGE_EVERY_MS) {
        nudged = now;
        this.check().catch(() => {}); // the next read reports it
      }
      await new Promise((resolve) => {
        this.#channel.port1.addEventListener("message", resolve, { once: true });
        this.#channel.port1.start();
        this.#channel.port2.postMessage(0);
      });
      now = performance.now();
    }
  }
}
