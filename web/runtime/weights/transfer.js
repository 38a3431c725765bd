// One HTTP request, whose body is taken in pieces of the caller's choosing.

import { failure } from "./failure.js";

export class Transfer {
  /** The offset in the file of the first byte not yet taken. */
  position = 0;
  #abort = new AbortController();
  #chunks = [];
  #buffered = 0;
  #scratch = new Uint8Array();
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
    if (response.ok) this.#reader = response.body?.getReader();
    return response;
  }

  /** Bytes of the file, valid until the next call; fewer only if the body ends first. */
  async peek(start, size) {
    while (this.position + this.#buffered < start + size && (await this.#receive()));
    if (this.#scratch.length < size) this.#scratch = new Uint8Array(size);
    let skip = start - this.position;
    let filled = 0;
    for (const chunk of this.#chunks) {
      const piece = chunk.subarray(skip, skip + size - filled);
      this.#scratch.set(piece, filled);
      filled += piece.length;
      skip = Math.max(0, skip - chunk.length);
    }
    return this.#scratch.subarray(0, filled);
  }

  /** Like `peek`, but lets go of these bytes and of all before them. */
  async take(start, size) {
    do this.#discardUpTo(start);
    while (this.position < start && (await this.#receive()));
    const bytes = await this.peek(start, size);
    this.#discardUpTo(start + size);
    return bytes;
  }

  /** Aborting a body that has not reported its end would cost the connection. */
  async finish() {
    await this.#receive().catch(() => {});
    this.close();
  }

  close() {
    this.#abort.abort();
  }

  #discardUpTo(offset) {
    while (this.#chunks.length && this.position < offset) {
      const size = Math.min(this.#chunks[0].length, offset - this.position);
      this.#chunks[0] = this.#chunks[0].subarray(size);
      if (!this.#chunks[0].length) this.#chunks.shift();
      this.position += size;
      this.#buffered -= size;
    }
  }

  async #receive() {
    if (!this.#reader) return false;
    const { done, value } = await this.#watch(this.#reader.read());
    if (done) return false;
    this.#chunks.push(value);
    this.#buffered += value.length;
    this.#traffic.bytes += value.length;
    return true;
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
