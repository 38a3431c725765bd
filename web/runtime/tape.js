// Encodes what Python has decided: tapes, copies and readbacks. Each call across the FFI costs
// about as much as encoding a dispatch, so the loops over dispatches are here.

export { Conveyor } from "./tape/conveyor.js";

const NUDGE_EVERY_MS = 0.1;
const NUDGE_FOR_MS = 30;
const UNANSWERED_NUDGES = 2; // more would only add to the work of a browser that is behind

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
  #finished = [];
  #failure;
  #idleReadbacks = [];
  #nudges = 0;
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
      const step = tape[index];
      if (step.prepared?.grids === grids && step.prepared.stop <= stop) {
        this.#finish();
        this.#finished.push(step.prepared.commands);
        index = step.prepared.stop - 1;
        step.prepared = undefined;
      } else {
        const [x, y, z] = grids[step.kernel];
        if (x) this.dispatch(step, x, y, z);
      }
    }
  }

  /** Encodes the steps between each two `bounds`, for `play` to use once. */
  prepare(tape, bounds, grids) {
    this.submit();
    for (let i = 1; i < bounds.length; i++) {
      const [start, stop] = [bounds[i - 1], bounds[i]];
      if (tape[start].prepared?.grids === grids) continue;
      this.play(tape, start, stop, grids);
      this.#finish();
      tape[start].prepared = { grids, stop, commands: this.#finished.pop() };
    }
    this.#device.queue.submit([]); // sends them to the browser's GPU process
  }

  #finish() {
    if (this.#encoder) this.#finished.push(this.#commands().finish());
    this.#encoder = undefined;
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
    this.#finish();
    if (this.#finished.length > 0) this.#device.queue.submit(this.#finished.splice(0));
  }

  /** Rejects if any call so far was invalid, since its results would be silent zeros. */
  async check() {
    const scope = this.#device.popErrorScope();
    this.#device.pushErrorScope("validation");
    const error = await scope;
    this.#failure ??= error;
    if (this.#failure) throw new Error(this.#failure.message);
  }

  /** Submits, and maps an unmapped staging buffer for writing again. */
  remap(buffer) {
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
    for (let now = started, nudged = 0; !work.settled && now - started < NUDGE_FOR_MS;) {
      if (now - nudged >= NUDGE_EVERY_MS && this.#nudges < UNANSWERED_NUDGES) {
        nudged = now;
        this.#nudges++;
        const answered = () => this.#nudges--;
        this.check().then(answered, answered); // the next read reports a failure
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
