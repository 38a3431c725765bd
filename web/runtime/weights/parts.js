// Reads parts of blocks from the cache's file, on the engine's thread or on a reader's.

import { checksum } from "./checksum.js";

/**
 * A part is `size` bytes, `skip` bytes into the `block` at `position`, and is bound for `at` in a
 * target. With a `check`, the whole block must have that `size` and `sum`.
 */
export class PartReader {
  #file;
  #scratch = new Uint8Array();

  constructor(file) {
    this.#file = file;
  }

  /** Returns the blocks that failed. */
  read(parts, target) {
    return parts.filter((part) => !this.#readOne(part, target)).map(({ block }) => block);
  }

  #readOne({ block, position, skip, size, at, check }, target) {
    const into = new Uint8Array(target, at, size);
    if (!check) return this.#load(position + skip, into);
    if (this.#scratch.length < check.size) this.#scratch = new Uint8Array(check.size);
    const whole = size === check.size ? into : this.#scratch.subarray(0, check.size);
    if (!this.#load(position, whole) || checksum(whole, block) !== check.sum) return false;
    if (whole !== into) into.set(whole.subarray(skip, skip + size));
    return true;
  }

  #load(at, into) {
    return this.#file.read(into, { at }) === into.length;
  }
}
