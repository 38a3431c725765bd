// The library: webmoe.d.ts describes it. Importing it does nothing, so a server may do so too.

import { checkListeners } from "./client/call.js";
import { Connection } from "./client/connection.js";
import { createEngine } from "./client/engine.js";
import { WebmoeError } from "./client/errors.js";
import { checkSupport } from "./client/support.js";

export { checkSupport, WebmoeError };

const connections = new Map(); // the worker's URL -> the one worker that all engines share
// "./m" and "models/m.gguf" are paths. "owner/model" and "hf.co/owner/model/m.gguf" are on the Hub.
const PATH = /^\.{0,2}\/|^(?!(www\.)?(huggingface|hf)\.co\/)[^:]*\.gguf(\.part\d+of\d+)?(\?|$)/i;

export async function preload({ assetsUrl } = {}) {
  await connect(assetsUrl).booted;
}

export async function load(source, { assetsUrl, signal, onProgress, ...options } = {}) {
  checkListeners({ signal, onProgress });
  const connection = await connectWithGpu(assetsUrl);
  const { files, ...address } = describe(source);
  onProgress?.({ phase: "boot", loaded: 0, total: 1 });
  if (!files) navigator.storage?.persist?.().catch(() => {}); // a worker cannot ask for this
  const listeners = { files, signal, onProgress, lasting: true };
  const loading = connection.start({ method: "load", ...address, options }, listeners);
  return createEngine(connection, loading, await loading.result);
}

export async function inspect(source, { assetsUrl, signal, ...options } = {}) {
  const { files, ...address } = describe(source);
  const call = { method: "inspect", ...address, options };
  return connect(assetsUrl).start(call, { files, signal }).result;
}

export async function defaultGpuMemory({ assetsUrl } = {}) {
  return connect(assetsUrl).start({ method: "defaultGpuMemory" }).result;
}

export async function listCached({ assetsUrl } = {}) {
  return connect(assetsUrl).start({ method: "listCached" }).result;
}

export async function deleteCached(id, { assetsUrl } = {}) {
  await connect(assetsUrl).start({ method: "deleteCached", arguments: [id] }).result;
}

export async function bandwidth({ assetsUrl, signal } = {}) {
  const connection = await connectWithGpu(assetsUrl);
  return connection.start({ method: "bandwidth" }, { signal }).result;
}

function connect(assetsUrl) {
  const site = assetsUrl
    ? new URL(`${assetsUrl}`.replace(/\/?$/, "/"), pageUrl())
    : import.meta.url;
  const workerUrl = new URL(`${ENGINE_FOLDER}worker.js`, site).href;
  if (connections.get(workerUrl)?.failure !== null) {
    connections.set(workerUrl, new Connection(workerUrl));
  }
  return connections.get(workerUrl);
}

async function connectWithGpu(assetsUrl) {
  if (globalThis.navigator?.gpu) connect(assetsUrl); // Python boots while the GPU wakes
  const { ok, code, message, command } = await checkSupport();
  if (ok) return connect(assetsUrl);
  throw new WebmoeError({ code, message: command ? `${message}\n${command}` : message });
}

/** A model as the worker takes it. The worker has no address to resolve a path against. */
function describe(source) {
  const isOne = typeof source === "string" || !source?.[Symbol.iterator];
  const parts = isOne ? [source] : [...source];
  if (parts.length > 0 && parts.every((part) => is(part, "File", "Blob"))) return { files: parts };
  if (parts.length > 0 && parts.every((part) => is(part, "String", "URL"))) {
    const addresses = parts.map((part) => resolved(`${part}`.trim()));
    return { arguments: [isOne ? addresses[0] : addresses] };
  }
  const message = "A model is a URL, a Hugging Face name or a File, or a list of its parts.";
  throw new WebmoeError({ code: "bad-source", message });
}

/** Unlike `instanceof`, this also knows the objects of another frame. */
function is(value, ...classNames) {
  return classNames.some((name) => Object.prototype.toString.call(value) === `[object ${name}]`);
}

function resolved(address) {
  return PATH.test(address) ? new URL(address, pageUrl()).href : address;
}

function pageUrl() {
  return globalThis.document?.baseURI ?? globalThis.location?.href;
}
