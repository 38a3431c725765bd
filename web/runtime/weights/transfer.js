// One HTTP request, whose body is taken in pieces of the caller's choosing.

import { failure } from "./failure.js";

const SKIP_BYTES = 2 ** 20;

export class Transfer {
  /** The offset in the file of the first byte not yet taken. */
  position = 0;
  #abort = new AbortController();
  #held = new Uint8Array(); // the bytes from `position` on, in a buffer with room behind them
  #reader;
  #stallMs;
  #traffic;

  /** Adds to `traffic.requests` and `traffic.bytes`. Silence for `stallMs` is a TimeoutError. */
  constructor(traffic, stallMs) {
    this.#traffic = traffic;
    this.#stallMs = stallMs;
  }

  async start(url, options) {
    this.#traffic.requests++;
    const response = await this.#watch(fetch(url, { ...options, signal: this.#abort.signal }));
    if (response.ok && response.body) this.#reader = readerOf(response.body);
    return response;
  }

  /** The body goes on from `bytes`, which the caller already had. */
  prepend(bytes) {
    this.#held = bytes;
    this.position -= bytes.length;
  }

  /**
   * Bytes of the file, valid until the next call; fewer only if the body ends first.
   * `onWait` is given those that have come, each time that more must be waited for.
   */
  async peek(start, size, onWait) {
    const end = start + size - this.position;
    while (this.#held.length < end && this.#reader) {
      onWait?.(this.#held.subarray(end - size));
      await this.#receive(end - this.#held.length);
    }
    return this.#held.subarray(end - size, end);
  }

  /** Like `peek`, but lets go of these bytes and of all before them. */
  async take(start, size, onWait) {
    while (this.position + this.#held.length < start && this.#reader) {
      this.#advance(this.#held.length);
      await this.#receive(Math.min(start - this.position, SKIP_BYTES));
    }
    const bytes = await this.peek(start, size, onWait);
    this.#advance(Math.min(start + size - this.position, this.#held.length));
    return bytes;
  }

  /** Aborting a body that has not reported its end would cost the connection. */
  async finish() {
    if (this.#reader) await this.#receive(1).catch(() => {});
    this.close();
  }

  close() {
    this.#abort.abort();
  }

  #advance(size) {
    this.#held = this.#held.subarray(size);
    this.position += size;
  }

  async #receive(wanted) {
    const { length } = this.#held;
    const { done, value } = await this.#watch(this.#read(wanted));
    if (done) this.#reader = undefined;
    this.#held = new Uint8Array(value.buffer, value.byteOffset - length, length + value.length);
    this.#traffic.bytes += value.length;
  }

  /** Puts the next bytes right behind those held. */
  async #read(wanted) {
    if (!(this.#reader instanceof ReadableStreamDefaultReader)) {
      return this.#reader.read(this.#room(wanted));
    }
    const { done, value: chunk = [] } = await this.#reader.read();
    const value = this.#room(chunk.length);
    value.set(chunk);
    return { done, value };
  }

  /** The free bytes behind those held, which move to the front or to a larger buffer if need be. */
  #room(size) {
    const held = this.#held;
    if (held.byteOffset + held.length + size <= held.buffer.byteLength) {
      return new Uint8Array(held.buffer, held.byteOffset + held.length, size);
    }
    const fits = held.length + size <= held.buffer.byteLength;
    const bytes = fits ? new Uint8Array(held.buffer) : new Uint8Array(2 * held.length + size);
    bytes.set(held);
    return bytes.subarray(held.length, held.length + size);
  }

  async #watch(promise) {
    const stalled = () => this.#abort.abort(failure("TimeoutError", "No answer."));
    const timer = setTimeout(stalled, this.#stallMs);
    try {
      return await promise;
    } finally {
      clearTimeout(timer);
    }
  }
}

/** Reading into our own buffer saves an allocation and a copy, but not every browser can. */
function readerOf(body) {
  try {
    return body.getReader({ mode: "byob" });
  } catch {
    return body.getReader();
  }
}
