import { ChunkStream } from "./chunk-stream.js";
import { abortedBy, WebmoeError } from "./errors.js";

/** One call into the worker, from its start to its last reply. */
export class Call {
  result; // a promise; of a ChunkStream if the request streams
  #settle;
  #stream = null;
  #listeners;
  #link;

  /** With `lasting`, `onProgress` goes on after the result, until `end()`. */
  constructor(id, { signal, onProgress, lasting }, link) {
    checkListeners({ signal, onProgress });
    if (signal?.aborted) throw abortedBy(signal);
    this.id = id;
    this.#listeners = { signal, onProgress, lasting };
    this.#link = link;
    this.result = new Promise((resolve, reject) => {
      this.#settle = { resolve, reject };
    });
    signal?.addEventListener("abort", this.#abort);
  }

  receive(kind, value) {
    if (kind === "chunk") this.#stream.push(value);
    else if (kind === "progress") this.#report(value);
    else if (kind === "stream") this.#openStream();
    else if (kind === "error") this.end(new WebmoeError(value));
    else this.#finish(value);
  }

  end(error) {
    this.#link.forget();
    this.#ignoreSignal();
    this.#stream?.end(error);
    if (error) this.#settle.reject(error);
  }

  #finish(value) {
    this.#settle.resolve(value);
    if (this.#listeners.lasting) this.#ignoreSignal();
    else this.end();
  }

  #openStream() {
    this.#stream = new ChunkStream();
    this.#stream.controller.signal.addEventListener("abort", () => this.#cancel());
    this.#settle.resolve(this.#stream);
  }

  #report(progress) {
    // On its own, so that a listener that throws does not lose the replies behind it.
    queueMicrotask(() => this.#listeners.onProgress(progress));
  }

  #abort = () => {
    if (this.#stream) this.#stream.controller.abort();
    else this.#cancel(abortedBy(this.#listeners.signal));
  };

  #cancel(error) {
    this.#link.cancel();
    this.end(error);
  }

  #ignoreSignal() {
    this.#listeners.signal?.removeEventListener("abort", this.#abort);
  }
}

export function checkListeners({ signal, onProgress }) {
  const refuse = (message) => {
    throw new WebmoeError({ code: "bad-option", message });
  };
  if (signal && !signal.addEventListener) refuse("signal must be an AbortController's `signal`.");
  if (onProgress && typeof onProgress !== "function") refuse("onProgress must be a function.");
}
