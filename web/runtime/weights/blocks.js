// Holds a model's blocks. Block i is the bytes from bounds[i] up to bounds[i + 1].

import { checksum } from "./checksum.js";
import { failure } from "./failure.js";
import { writeAll } from "./opfs.js";
import { PartReader } from "./parts.js";

const PAGE_BYTES = 4096;
const STUB_STEP_BYTES = 2 ** 17; // six requests then have less than a block unsaved between them

class Blocks {
  bytesRead = 0;

  constructor({ bounds, partStarts }) {
    this.bounds = bounds;
    this.partStarts = partStarts;
    this.count = bounds.length - 1;
  }

  size(block) {
    return this.bounds[block + 1] - this.bounds[block];
  }

  /** `copies` is flat: a GGUF part, an offset in it, a size. They go end to end, from `at` on. */
  parts(copies, at) {
    const parts = [];
    for (let i = 0; i < copies.length; i += 3) {
      let [address, left] = [this.partStarts[copies[i]] + copies[i + 1], copies[i + 2]];
      for (let block = this.#blockAt(address); left > 0; block++) {
        const size = Math.min(left, this.bounds[block + 1] - address);
        parts.push(this.part(block, address - this.bounds[block], size, at));
        address += size;
        at += size;
        left -= size;
      }
    }
    return parts;
  }

  part(block, skip, size, at) {
    return { block, skip, size, at };
  }

  /** Returns the blocks that are absent or damaged, if there are any. */
  read(copies, target, at) {
    const parts = this.parts(copies, at);
    const bad = this.copy(parts, target);
    if (bad.length) return bad;
    this.passed(parts);
    return undefined;
  }

  passed(parts) {
    for (const { size } of parts) this.bytesRead += size;
  }

  #blockAt(address) {
    let [low, high] = [0, this.count];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.bounds[middle] <= address) low = middle;
      else high = middle;
    }
    return low;
  }
}

export class MemoryBlocks extends Blocks {
  #held = new Map();

  write(block, bytes) {
    this.#held.set(block, bytes.slice());
  }

  drop(block) {
    this.#held.delete(block);
  }

  copy(parts, target) {
    const absent = [];
    for (const { block, skip, size, at } of parts) {
      const bytes = this.#held.get(block);
      if (bytes) new Uint8Array(target, at, size).set(bytes.subarray(skip, skip + size));
      else absent.push(block);
    }
    return absent;
  }

  readAhead() {}

  async close() {
    this.#held.clear();
  }
}

/** One file: a table of (size, checksum) for each block, then the model's bytes at their addresses. */
export class DiskBlocks extends Blocks {
  #file;
  #table;
  #dataStart;
  #handle;
  #verified;
  #partReader;
  #readers;

  /** Reserves the whole file, which is the only sure test of the quota. */
  constructor(layout, handle, file, readers) {
    super(layout);
    this.#handle = handle;
    this.#file = file;
    this.#partReader = new PartReader(file);
    this.#readers = readers;
    this.#table = new Uint32Array(2 * this.count);
    this.#verified = new Uint8Array(this.count);
    this.#dataStart = Math.ceil(this.#table.byteLength / PAGE_BYTES) * PAGE_BYTES;
    const fileBytes = this.#dataStart + this.bounds[this.count];
    if (file.getSize() !== fileBytes) file.truncate(fileBytes);
    if (file.getSize() !== fileBytes) throw failure("QuotaExceededError", "No room.");
  }

  static storedBytes(table) {
    return new Uint32Array(table).reduce((sum, value, i) => (i % 2 ? sum : sum + value), 0);
  }

  /** 1 for each block in the range that the table lists now: another tab may have added some. */
  listed(first, end) {
    this.#file.read(this.#table.subarray(2 * first, 2 * end), { at: 8 * first });
    return new Uint8Array(end - first).map((_, i) => this.#isListed(first + i));
  }

  write(block, bytes) {
    writeAll(this.#file, bytes, this.#dataStart + this.bounds[block]);
    this.#enter(block, bytes.length, checksum(bytes, block));
  }

  /** A function that keeps a block's stub, its first bytes, as they arrive. */
  stubKeeper(block) {
    let kept = 0;
    return (bytes) => {
      if (bytes.length < kept + STUB_STEP_BYTES) return;
      try {
        if (this.listed(block, block + 1)[0]) return; // another tab has stored all of it
        writeAll(this.#file, bytes.subarray(kept), this.#dataStart + this.bounds[block] + kept);
        this.#enter(block, bytes.length, checksum(bytes, block));
        kept = bytes.length;
      } catch {
        // Writing the whole block will report it.
      }
    };
  }

  /** The blocks in the range that have a stub. */
  stubbed(first, end) {
    const blocks = Array.from({ length: end - first }, (_, i) => first + i);
    return blocks.filter((block) => this.#table[2 * block] && !this.#isListed(block));
  }

  /** A block's stub, if it has a sound one. */
  stub(block) {
    const size = this.#table[2 * block];
    if (size === 0 || size >= this.size(block)) return undefined;
    const bytes = new Uint8Array(size);
    const check = { size, sum: this.#table[2 * block + 1] };
    const part = { ...this.part(block, 0, size, 0), check };
    return this.#partReader.read([part], bytes.buffer).length === 0 ? bytes : undefined;
  }

  drop(block) {
    this.#enter(block, 0, 0);
  }

  part(block, skip, size, at) {
    const position = this.#dataStart + this.bounds[block];
    const check = !this.#verified[block] && {
      size: this.size(block),
      sum: this.#table[2 * block + 1],
    };
    return { block, skip, size, at, position, check };
  }

  copy(parts, target) {
    const unlisted = this.#unlisted(parts);
    return unlisted.length ? unlisted : this.#partReader.read(parts, target);
  }

  passed(parts) {
    super.passed(parts);
    for (const { block } of parts) this.#verified[block] = 1;
  }

  /** As `Readers.read`. */
  readAhead(copies, size) {
    const parts = this.parts(copies, 0);
    if (this.#unlisted(parts).length) return undefined;
    return this.#readers.read(parts, size, () => this.passed(parts));
  }

  verify(block) {
    this.#verified[block] = 0;
    this.#verified[block] = this.copy([this.part(block, 0, 0, 0)], new ArrayBuffer(0)).length === 0;
    return this.#verified[block] === 1;
  }

  async close() {
    // Once the site's data was cleared, Chromium never returns from closing a file that was in it.
    const isGone = await this.#handle.getFile().then(
      () => false,
      ({ name }) => name === "NotFoundError",
    );
    if (isGone) return this.#readers.end();
    this.#file.close();
    await this.#readers.close();
  }

  #unlisted(parts) {
    return parts.map(({ block }) => block).filter((block) => !this.#isListed(block));
  }

  #isListed(block) {
    return this.#table[2 * block] === this.size(block);
  }

  #enter(block, size, sum) {
    this.#table.set([size, sum], 2 * block);
    this.#verified[block] = 0;
    writeAll(this.#file, this.#table.subarray(2 * block, 2 * block + 2), 8 * block);
  }
}
