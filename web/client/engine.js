import { openAiFetch } from "./openai-fetch.js";

/** A loaded model. Each method is the Python engine's of the same name; webmoe.d.ts has the types. */
export function createEngine(connection, loading, info) {
  const send = async (call, { signal, onProgress } = {}) =>
    connection.start({ engine: loading.id, ...call }, { signal, onProgress }).result;
  const taking = {
    request: (method) => (request, listeners) => send({ method, request }, listeners),
    options: (method) => (options) => send({ method, options }),
    arguments:
      (method) =>
      (...values) =>
        send({ method, arguments: values }),
  };
  const engine = {
    info,
    chat: { completions: { create: taking.request("chat.completions.create") } },
    completions: { create: taking.request("completions.create") },
    countTokens: taking.request("countTokens"),
    profile: taking.options("profile"),
    ...Object.fromEntries(PLAIN_METHODS.map((method) => [method, taking.arguments(method)])),
    fetch: (input, init) => openAiFetch(engine, new Request(input, init)),
    async unload() {
      loading.end();
      if (connection.failure) return;
      await connection.start({ method: "unload", arguments: [loading.id] }).result;
    },
  };
  return engine;
}

const PLAIN_METHODS = [
  "tokenize",
  "stats",
  "expertMap",
  "setGpuMemory",
  "clearExperts",
  "pauseDownload",
  "resumeDownload",
  "plan",
  "activateFallback",
  "resetFallback",
  "setDequantizedCache",
  "clearDequantizedCache",
];
