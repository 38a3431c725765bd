// Workers that read in parallel, and leave the engine's thread only a copy from memory to memory.

import { streamBlobs } from "./blobs.js";
import { openHandle } from "./opfs.js";
import { PartReader } from "./parts.js";

const BUFFER_BYTES = 2 ** 22;

/** They start at the first `read`. One that cannot start, or cannot share the file, stays out. */
export class Readers {
  #source;
  #count;
  #readers = [];
  #idleBuffers = [];

  /** `source` has the `handle` of a private file, or `blobs`. */
  constructor(source, count) {
    this.#source = source;
    this.#count = count;
  }

  /**
   * Gives undefined if no reader is ready. Otherwise, once the result is `done`, `into(target)`
   * tells whether all the bytes came, and copies them if so.
   */
  read(order, size, onSuccess) {
    while (this.#readers.length < this.#count) this.#readers.push(new Reader(this.#source));
    const [reader] = this.#readers.filter(({ ready }) => ready).sort((a, b) => a.load - b.load);
    if (!reader) return undefined;
    const idle = this.#idleBuffers.pop();
    const empty = idle?.byteLength >= size ? idle : new ArrayBuffer(Math.max(size, BUFFER_BYTES));
    let filled;
    const done = reader.ask({ order, buffer: empty }, [empty]).then((buffer) => {
      filled = buffer;
    });
    const into = (target) => {
      if (!filled) return false;
      new Uint8Array(target).set(new Uint8Array(filled, 0, size));
      this.#idleBuffers.push(filled);
      onSuccess();
      return true;
    };
    return { done, into };
  }

  async close() {
    this.#count = 0;
    await Promise.all(this.#readers.map((reader) => reader.close()));
    this.end();
  }

  /** Without closing their file. */
  end() {
    this.#count = 0;
    for (const reader of this.#readers.splice(0)) reader.end();
    this.#idleBuffers = [];
  }
}

/** The engine's end of one worker. A question that fails is answered with undefined. */
class Reader {
  ready = false;
  #worker;
  #listening = false;
  #waiting = new Map();
  #lastId = 0;

  constructor(source) {
    // From a blob, since this module may itself be one, or be from another origin.
    const script = `import { serveReads } from ${JSON.stringify(import.meta.url)}; serveReads()`;
    const url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    try {
      this.#worker = new Worker(url, { type: "module", name: "webmoe reader" });
    } catch {
      return;
    } finally {
      URL.revokeObjectURL(url);
    }
    this.#worker.onerror = (event) => {
      event.preventDefault();
      this.end();
    };
    this.#worker.onmessage = async () => {
      this.#worker.onmessage = ({ data: [id, answer] }) => {
        this.#waiting.get(id)?.(answer);
        this.#waiting.delete(id);
      };
      this.#listening = true;
      if (await this.ask({ source })) this.ready = true;
      else this.end();
    };
  }

  get load() {
    return this.#waiting.size;
  }

  ask(question, transfer = []) {
    this.#worker.postMessage([++this.#lastId, question], transfer);
    return new Promise((resolve) => this.#waiting.set(this.#lastId, resolve));
  }

  /** A worker that is merely ended lets go of its file only some time later. */
  async close() {
    if (this.#listening) await this.ask({});
    this.end();
  }

  end() {
    this.ready = this.#listening = false;
    this.#worker?.terminate();
    for (const resolve of this.#waiting.values()) resolve();
  }
}

/** The worker's end. It is given a `source`, then `order`s, and at last nothing. */
export function serveReads() {
  let blobs;
  let opening;
  let partReader;
  async function answer({ source, order, buffer }) {
    if (order && blobs) return streamBlobs(blobs, order, buffer);
    if (order) return partReader.read(order, buffer).length === 0 ? buffer : undefined;
    if (!source) return (await opening)?.close();
    blobs = source.blobs;
    opening = source.handle && openHandle(source.handle);
    partReader = new PartReader(await opening);
    return true;
  }
  self.onmessage = async ({ data: [id, question] }) => {
    const result = await answer(question).catch(() => undefined);
    self.postMessage([id, result], result instanceof ArrayBuffer ? [result] : []);
  };
  self.postMessage("listening");
}
