// The page's end of one worker. webmoe/worker.py describes the messages.

import { Call } from "./call.js";
import { WebmoeError } from "./errors.js";

const FATAL_ADVICE = {
  "boot-failed": (url) =>
    `webmoe could not start from ${url}. Check the connection and reload. If webmoe.js is ` +
    "bundled or comes from another site, `assetsUrl` must name the built site, its host must " +
    "allow this origin (CORS), and the page's policy must allow blob: workers and WebAssembly.",
  "worker-crashed": () => "webmoe's worker crashed, maybe short of memory. Load the model again.",
};

export class Connection {
  failure = null; // why the worker is gone, once it is
  #workerUrl;
  #worker;
  #calls = new Map();
  #lastId = 0;

  constructor(workerUrl) {
    // Only a worker that starts from a blob is bound by the page's Content-Security-Policy. It is
    // also the only kind that can run a script from another origin.
    const script = new Blob([`import ${JSON.stringify(workerUrl)}`], { type: "text/javascript" });
    const scriptUrl = URL.createObjectURL(script);
    this.#workerUrl = workerUrl;
    this.#worker = new Worker(scriptUrl, { type: "module", name: "webmoe" });
    this.#worker.onmessage = ({ data }) => this.#receive(data);
    this.#worker.onerror = (event) => {
      if (!event.message) this.#close({ code: "boot-failed" }); // the script did not arrive
    };
    this.booted = this.#open({ kind: "ping" }, {}).result;
    this.booted.catch(() => {}).then(() => URL.revokeObjectURL(scriptUrl));
  }

  /** Starts `call` in Python. `listeners` are those of the class Call. */
  start(call, { files, ...listeners } = {}) {
    const wantsProgress = Boolean(listeners.onProgress);
    const callJson = JSON.stringify({ ...call, wantsProgress }, keepNumber);
    return this.#open({ kind: "call", callJson, files }, listeners);
  }

  #open(message, listeners) {
    if (this.failure) throw this.failure;
    const id = ++this.#lastId;
    const call = new Call(id, listeners, {
      cancel: () => this.#worker.postMessage({ id, kind: "cancel" }),
      forget: () => this.#calls.delete(id),
    });
    this.#worker.postMessage({ id, ...message });
    this.#calls.set(id, call);
    return call;
  }

  #receive(replies) {
    for (const { id, kind, value } of replies) {
      if (kind === "fatal") this.#close(value);
      else this.#calls.get(id)?.receive(kind, value);
    }
  }

  #close({ code, cause }) {
    const message = FATAL_ADVICE[code](this.#workerUrl) + (cause ? ` (${cause})` : "");
    this.failure ??= new WebmoeError({ code, message });
    this.#worker.terminate();
    for (const call of this.#calls.values()) call.end(this.failure);
  }
}

/** JSON has no BigInt, and turns NaN and Infinity into null, which would mean the default. */
function keepNumber(_, value) {
  if (typeof value === "bigint") return JSON.rawJSON(value);
  return typeof value === "number" && !Number.isFinite(value) ? `${value}` : value;
}
