// Copies rows from a store to the GPU, for py/webmoe/gpu/upload.py. While this thread fills one
// staging buffer, readers fetch the next batches, and the browser's GPU process takes in the last.

import { cutBatches } from "./batches.js";

const PIECE_BYTES = 256; // wgsl/repack.wgsl's Piece
const BATCHES_AHEAD = 8;

export class Conveyor {
  #device;
  #queue;
  #settings;
  #rings; // for each size, the staging buffers in the order of their next use
  #repack;
  #kinds = [];
  #unsubmitted = []; // staging buffers that encoded commands read

  /** `settings` has `rings` of [size, count], `maxPieces`, `maxBatches`, `threads`, `hurries`. */
  constructor(device, queue, settings) {
    this.#device = device;
    this.#queue = queue;
    this.#settings = settings;
    this.#rings = new Map(settings.rings.map(([size, length]) => [size, Array.from({ length })]));
  }

  /** Takes repack.wgsl's `pipeline` and `layout`, and its buffers `pieces` and `landing`. */
  bind(repack) {
    this.#repack = repack;
    this.#kinds = [];
  }

  /** A kind of piece is a destination and a `format`: the fields of Piece after `rows`. */
  addKind(destination, format) {
    const { layout, pieces, landing } = this.#repack;
    const size = PIECE_BYTES * this.#settings.maxPieces;
    const resources = [{ buffer: pieces, size }, { buffer: landing }, { buffer: destination }];
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    const group = this.#device.createBindGroup({ layout, entries });
    const [rowBytes, rowChunks] = format;
    return this.#kinds.push({ group, format, rowBytes, rowChunks }) - 1;
  }

  /** Sets the readers going. `source` is from weights/blocks.js or weights/blobs.js, if any. */
  start(table, source) {
    const sizes = [...this.#rings.keys()];
    const batches = cutBatches(table, this.#kinds, sizes, this.#settings.maxPieces);
    return new Shipment(this, batches, source);
  }

  /** The memory of the next staging buffer of a size. */
  async mapped(size) {
    const ring = this.#rings.get(size);
    if (ring.length === 0 || this.#unsubmitted.length === this.#settings.maxBatches) this.submit();
    const usage = GPUBufferUsage.MAP_WRITE | GPUBufferUsage.COPY_SRC;
    ring[0] ??= { buffer: this.#device.createBuffer({ size, usage, mappedAtCreation: true }) };
    const [staging] = ring;
    if (staging.buffer.mapState === "pending") {
      if (this.#settings.hurries) this.#queue.nudge(staging);
      await staging.done;
    }
    staging.range ??= staging.buffer.getMappedRange();
    return staging.range;
  }

  /** Encodes a batch that is in its staging buffer. The browser starts to take it in at once. */
  send({ pieces, size, stagingSize }) {
    const [queue, { pipeline, landing }] = [this.#queue, this.#repack];
    const piecesAt = PIECE_BYTES * this.#settings.maxPieces * this.#unsubmitted.length;
    const buffer = this.unmap(stagingSize);
    this.#device.queue.writeBuffer(this.#repack.pieces, piecesAt, describe(pieces));
    queue.copy(buffer, 0, landing, 0, 4 * Math.ceil(size / 4));
    // Neighbours of one kind and size share a dispatch.
    for (let first = 0, end = 0; first < pieces.length; first = end) {
      const { kind, rows } = pieces[first];
      while (pieces[end]?.kind === kind && pieces[end].rows === rows) end++;
      const step = { pipeline, group: kind.group, offsets: [piecesAt + PIECE_BYTES * first] };
      const x = Math.ceil((rows * kind.rowChunks) / this.#settings.threads);
      queue.dispatch(step, x, end - first, 1);
    }
  }

  /** Takes the next staging buffer of a size out of its ring, until `submit`. */
  unmap(size) {
    const { buffer } = this.#rings.get(size).shift();
    buffer.unmap();
    this.#unsubmitted.push(buffer);
    return buffer;
  }

  submit() {
    for (const buffer of this.#unsubmitted.splice(0)) {
      this.#rings.get(buffer.size).push(this.#queue.remap(buffer));
    }
  }
}

/** One upload under way. */
class Shipment {
  sentBytes = 0;
  #conveyor;
  #source;
  #waiting; // the batches that are not sent, last first
  #handedOver = false; // whether the caller fills in the next
  #stopped = false;

  constructor(conveyor, batches, source) {
    this.#conveyor = conveyor;
    this.#source = source;
    this.#waiting = batches.reverse();
    // The first is sooner read here than waited for, if this thread can do that.
    for (let place = source?.read ? 1 : 0; place < BATCHES_AHEAD; place++) this.#readAhead(place);
  }

  /**
   * Goes on to the end, or to a batch that the source does not give. It then returns that batch's
   * `copies` and `target`, for the caller to fill in before the next `run`.
   */
  async run(onBytes) {
    while (this.#waiting.length > 0) {
      const batch = this.#waiting.at(-1);
      if (!this.#handedOver) {
        const target = await this.#conveyor.mapped(batch.stagingSize);
        await batch.reading?.done;
        if (this.#stopped) break;
        this.#handedOver = !this.#fill(batch, target);
        if (this.#handedOver) return { copies: batch.copies, target };
      }
      this.#handedOver = false;
      this.#readAhead(BATCHES_AHEAD);
      this.#waiting.pop();
      this.sentBytes += batch.size;
      this.#conveyor.send(batch);
      if (batch.submits) {
        onBytes?.(this.sentBytes);
        this.#conveyor.submit();
      }
    }
    return undefined;
  }

  stop() {
    this.#stopped = true;
    // Unmapping takes the target away from a read that is still under way.
    if (this.#handedOver) this.#conveyor.unmap(this.#waiting.at(-1).stagingSize);
    this.#conveyor.submit();
  }

  #readAhead(place) {
    const batch = this.#waiting.at(-1 - place);
    if (batch) batch.reading = this.#source?.readAhead(batch.copies, batch.size);
  }

  /** Whatever goes wrong here goes wrong again for the caller, who can explain it. */
  #fill({ reading, copies }, target) {
    try {
      if (reading) return reading.into(target);
      return Boolean(this.#source?.read) && !this.#source.read(copies, target, 0);
    } catch {
      return false;
    }
  }
}

function describe(pieces) {
  const words = new Uint32Array((PIECE_BYTES / 4) * pieces.length);
  pieces.forEach(({ at, kind, chunk, rows }, index) => {
    words.set([at, chunk, rows, ...kind.format], (PIECE_BYTES / 4) * index);
  });
  return words;
}
