// wllama (llama.cpp on WebGPU) as the benchmark drives it. Its speeds come from its own clock,
// which leaves out the time that its messages take.

import { Wllama } from "@wllama/wllama/esm/index.js";
import wasmFile from "@wllama/wllama/esm/wasm/wllama.wasm";

const SETTINGS = {
  n_parallel: 1,
  n_batch: 2048,
  n_ubatch: 2048,
  warmup: false,
  skip_chat_parsing: true,
};
const LOG_LINES = 3;
const MESSAGE_CHARACTERS = 600;

export async function configure(_source, settings, contextTokens) {
  return { ...SETTINGS, n_ctx: contextTokens, ...settings };
}

export async function open(source, settings) {
  const complaints = [];
  const complain = (...parts) => complaints.push(parts.join(" "));
  const explained = (work) =>
    work.catch((error) => {
      throw new Error(
        [error.message, ...complaints.slice(-LOG_LINES)].join(" | ").slice(0, MESSAGE_CHARACTERS),
      );
    });
  const logger = { debug() {}, log() {}, warn: complain, error: complain };
  const wllama = new Wllama({ default: new URL(wasmFile, import.meta.url).href }, { logger });
  wllama.setCompat(null); // its fallback for other browsers comes from a CDN
  await explained(
    typeof source === "string"
      ? wllama.loadModelFromUrl(source, settings)
      : wllama.loadModel(source, settings),
  );

  const timings = async (request) => (await explained(wllama.createCompletion(request))).timings;
  const { n_vocab, n_ctx, n_ctx_train } = wllama.getLoadedContextInfo();
  if (!n_vocab) await explained(Promise.reject(new Error("wllama did not load this file.")));
  return {
    contextTokens: Math.min(n_ctx, n_ctx_train),
    greet: (chat) => explained(wllama.createChatCompletion(chat)),
    decode: async (request) => {
      const { predicted_per_second, predicted_n, prompt_n, cache_n } = await timings(request);
      return { value: predicted_per_second, promptTokens: prompt_n + cache_n, tokens: predicted_n };
    },
    prefill: async (request) => {
      const { prompt_per_second, prompt_n, cache_n } = await timings(request);
      return { value: prompt_per_second, promptTokens: prompt_n + cache_n };
    },
    settle: async () => {},
    describe: async () => ({ gpu: await gpuInUse() }),
    close: () => wllama.exit(),
  };
}

/** llama.cpp's WebGPU back end needs shader-f16, and without it goes on quietly on the CPU. */
async function gpuInUse() {
  const adapter = await navigator.gpu?.requestAdapter();
  return adapter?.features.has("shader-f16")
    ? "WebGPU"
    : "none: on the CPU, for lack of shader-f16";
}
