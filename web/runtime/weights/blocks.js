// Holds a model's blocks. Block i is the bytes from bounds[i] up to bounds[i + 1].

import { checksum } from "./checksum.js";
import { failure } from "./failure.js";
import { writeAll } from "./opfs.js";

const PAGE_BYTES = 4096;

class Blocks {
  constructor(bounds) {
    this.bounds = bounds;
    this.count = bounds.length - 1;
  }

  size(block) {
    return this.bounds[block + 1] - this.bounds[block];
  }

  /**
   * `copies` is flat: the first block, an address, a size, and an offset in `target`.
   * Returns the blocks that are absent or damaged, if there are any.
   */
  read(copies, target) {
    const bad = [];
    for (let i = 0; i < copies.length; i += 4) {
      let [block, address, left, at] = copies.slice(i, i + 4);
      for (; left > 0; block++) {
        const size = Math.min(left, this.bounds[block + 1] - address);
        const into = new Uint8Array(target, at, size);
        if (!this.copy(block, address - this.bounds[block], into)) bad.push(block);
        address += size;
        at += size;
        left -= size;
      }
    }
    return bad.length ? bad : undefined;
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

  copy(block, skip, into) {
    const bytes = this.#held.get(block);
    if (bytes) into.set(bytes.subarray(skip, skip + into.length));
    return Boolean(bytes);
  }

  close() {
    this.#held.clear();
  }
}

/** One file: a table of (size, checksum) for each block, then the model's bytes at their addresses. */
export class DiskBlocks extends Blocks {
  #file;
  #table;
  #dataStart;
  #verified;
  #scratch = new Uint8Array();

  /** Reserves the whole file, which is the only sure test of the quota. */
  constructor(bounds, file) {
    super(bounds);
    this.#file = file;
    this.#table = new Uint32Array(2 * this.count);
    this.#verified = new Uint8Array(this.count);
    this.#dataStart = Math.ceil(this.#table.byteLength / PAGE_BYTES) * PAGE_BYTES;
    const fileBytes = this.#dataStart + bounds[this.count];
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

  drop(block) {
    this.#enter(block, 0, 0);
  }

  copy(block, skip, into) {
    if (this.#verified[block]) return this.#load(this.bounds[block] + skip, into);
    if (into.length === this.size(block)) return this.#loadVerified(block, into);
    return this.verify(block) && this.copy(block, skip, into);
  }

  verify(block) {
    const size = this.size(block);
    if (this.#scratch.length < size) this.#scratch = new Uint8Array(size);
    return this.#loadVerified(block, this.#scratch.subarray(0, size));
  }

  close() {
    this.#file.close();
  }

  #isListed(block) {
    return this.#table[2 * block] === this.size(block);
  }

  #enter(block, size, sum) {
    this.#table.set([size, sum], 2 * block);
    this.#verified[block] = 0;
    writeAll(this.#file, this.#table.subarray(2 * block, 2 * block + 2), 8 * block);
  }

  #load(address, into) {
    return this.#file.read(into, { at: this.#dataStart + address }) === into.length;
  }

  #loadVerified(block, into) {
    const sound =
      this.#isListed(block) &&
      this.#load(this.bounds[block], into) &&
      checksum(into, block) === this.#table[2 * block + 1];
    this.#verified[block] = sound;
    return sound;
  }
}
