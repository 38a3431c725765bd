// Stands in for webmoe.js where a test must choose what the model says, or when and how it fails.
// The test sets the fields of `globalThis.script`, and reads `script.calls`. A word is a token.

globalThis.script = {
  support: { ok: true, gpu: { name: "Example Graphics 9000", software: false } },
  info: {},
  inspection: {},
  inspectError: null,
  loadError: null,
  deleteError: null,
  isCached: true, // as `requireCached` finds it
  holdLoad: false,
  progress: null,
  download: { state: "complete", loaded: 8e8, total: 8e8 },
  cached: [],
  answer: "Hello from the model.",
  reasoning: "",
  tokensPerSecond: 1000,
  holdBudget: false, // as when a request is running
  holdCount: false, // as when a long text is being tokenized
  holdPrefill: false,
  holdAt: null, // the answer waits once it has this many tokens
  answerError: null, // thrown after the answer's text
  ...globalThis.script,
  calls: [],
};

const words = (text) => text.match(/\s*\S+\s*/g) ?? [];
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const note = (method, details) => script.calls.push({ method, ...details });

async function waitWhile(isHeld, signal) {
  while (isHeld() && !signal.aborted) await sleep(10);
}

function fail(details) {
  if (details) throw Object.assign(new Error(details.message), details);
}

function describe({ contextLength = 4096 }) {
  const shape = { layers: 24, experts: 32, expertsUsed: 8, maxContextLength: 32768 };
  return {
    name: "Scripted",
    sizeBytes: 8e8,
    onDemand: true,
    reasoningSwitch: false,
    reasoningEfforts: [],
    contextLength,
    ...shape,
    ...script.info,
  };
}

export const checkSupport = async () => script.support;
export const preload = async () => {};
export const defaultGpuMemory = async () => 4e9;
export const listCached = async () => [...script.cached];

export async function deleteCached(id) {
  fail(script.deleteError);
  script.cached = script.cached.filter((model) => model.id !== id);
}

export async function inspect(source, options) {
  note("inspect", { source });
  fail(script.inspectError);
  const budgetBytes = options.gpuMemory ?? 4e9;
  const needs = {
    cachedBytes: 0,
    minimumGpuBytes: 4e8,
    residentGpuBytes: 1e9,
    ...script.inspection,
  };
  return {
    ...describe(options),
    ...needs,
    budgetBytes,
    fits: needs.minimumGpuBytes <= budgetBytes,
  };
}

export async function load(source, { signal, onProgress, ...options }) {
  note("load", { source, ...options });
  await waitWhile(() => {
    if (script.progress) onProgress(script.progress);
    return script.holdLoad;
  }, signal);
  signal.throwIfAborted();
  fail(script.loadError);
  if (options.requireCached && !script.isCached) fail({ code: "not-cached" });
  const info = describe(options);
  const unloading = new AbortController();
  const setDownload = (state) => async () => {
    if (script.download.state !== "complete") script.download = { ...script.download, state };
  };
  if (script.download.state === "paused") {
    await setDownload(options.backgroundDownload === false ? "idle" : "running")();
  }
  return {
    info,
    chat: { completions: { create: async (request, listeners) => answer(request, listeners) } },
    tokenize: async (text) => words(text),
    async countTokens({ messages }) {
      await waitWhile(() => script.holdCount, unloading.signal);
      return messages.flatMap(({ content }) => words(content)).length;
    },
    stats: async () => ({
      experts: { hits: 930, misses: 70 },
      bytesFetched: script.download.loaded,
      weights: { download: script.download },
      gpu: { ...script.support.gpu, usedBytes: 9e8, budgetBytes: 4e9 },
    }),
    expertMap: async () => expertMap(info),
    async setGpuMemory(bytes) {
      note("setGpuMemory", { bytes });
      await waitWhile(() => script.holdBudget, unloading.signal);
      if (unloading.signal.aborted) fail({ code: "unloaded", message: "It was unloaded." });
      if (bytes < 1e9) fail({ code: "does-not-fit", message: "It needs 1 GB." });
    },
    pauseDownload: setDownload("paused"),
    resumeDownload: setDownload("running"),
    async unload() {
      note("unload");
      unloading.abort();
    },
  };
}

async function* answer(request, { signal, onProgress }) {
  note("create", request);
  onProgress({ phase: "prefill", loaded: 512, total: 2000 });
  await waitWhile(() => script.holdPrefill, signal);
  const deltas = [
    ...words(script.reasoning).map((word) => ({ reasoning_content: word })),
    ...words(script.answer).map((word) => ({ content: word })),
  ];
  const startedAt = performance.now();
  for (const [index, delta] of deltas.entries()) {
    while (performance.now() < startedAt + (1000 * index) / script.tokensPerSecond) await sleep(4);
    await waitWhile(() => index === script.holdAt, signal);
    if (signal.aborted) return note("aborted");
    yield { choices: [{ delta, token_ids: [index] }] };
  }
  fail(script.answerError);
  yield { choices: [{ delta: {}, finish_reason: "stop" }] };
}

/** In each layer, half of the experts are on the GPU, a quarter on disk and a quarter remote. */
function expertMap({ layers, experts, expertsUsed }) {
  const row = (_, layer) => ({
    layer,
    tiers: "ggdr".repeat(experts / 4),
    used: Array.from({ length: expertsUsed }, (_, rank) => (4 * rank + (layer % 2)) % experts),
  });
  return { layers: Array.from({ length: layers }, row) };
}
