// What is measured, in the same way for each engine. A measure gives `{ value, unit, ... }`.

import { Prompts } from "./prompts.js";

const LONG_CONTEXT_TOKENS = 8000;
const USABLE_CONTEXT = 0.9; // a prompt's length in tokens is estimated, from a short one
const DECODE_TOKENS = { fewest: 16, most: 256 };
const DECODE_SECONDS = 3; // a slow engine decodes fewer tokens
const REPEAT_SECONDS = 8; // and a slow measure is repeated less
const GREEDY = { temperature: 0, ignore_eos: true };
const SAMPLED = {
  temperature: 0.7,
  top_k: 40,
  top_p: 0.95,
  min_p: 0.05,
  seed: 1,
  ignore_eos: true,
};

export const GREETING = {
  messages: [
    { role: "system", content: "Be brief." },
    { role: "user", content: "Hi" },
  ],
  max_tokens: 1,
  temperature: 0,
};

/** `contextTokens` is what a measure needs; `needs` is a method that only some runners have. */
export const MEASURES = {
  decode: { contextTokens: 1024, run: (bench) => bench.decode(GREEDY) },
  "decode-sampled": { contextTokens: 1024, run: (bench) => bench.decode(SAMPLED) },
  "prefill-512": { contextTokens: 1024, run: (bench) => bench.prefill(512) },
  "prefill-4096": { contextTokens: 4608, run: (bench) => bench.prefill(4096) },
  "decode-long": { contextTokens: 9216, run: (bench) => bench.decodeLong() },
  tokenize: { contextTokens: 1024, needs: "countTokens", run: (bench) => bench.tokenize() },
  profile: { contextTokens: 1024, needs: "profile", run: (bench) => bench.profile() },
};

/** The median of up to `repeats` runs of `sample`, which gives `{ value }` and its details. */
export async function median(unit, repeats, sample) {
  const samples = [];
  const deadline = performance.now() + 1000 * REPEAT_SECONDS;
  do samples.push(await sample());
  while (samples.length < repeats && performance.now() < deadline);
  const sorted = samples.toSorted((a, b) => a.value - b.value);
  const middle = (sorted.length - 1) / 2;
  const [low, high] = [sorted[Math.floor(middle)], sorted[Math.ceil(middle)]];
  const value = (low.value + high.value) / 2;
  return { ...low, value, unit, samples: samples.map((each) => each.value) };
}

/** The measures that run on one loaded model. */
export class Bench {
  #runner;
  #repeats;
  #prompts = new Prompts();
  #decodeTokens = DECODE_TOKENS.fewest;
  #tokensPerWord;

  constructor(runner, repeats) {
    this.#runner = runner;
    this.#repeats = repeats;
  }

  /** Compiles the kernels, brings in the experts, and learns the engine's pace. */
  async warmUp(promptTokens) {
    await this.#runner.settle();
    await this.#calibrate(16);
    await this.#calibrate(this.#wordsFor(promptTokens, 1));
    await this.#decode(GREEDY, this.#prompts.question());
    const { value } = await this.#decode(GREEDY, this.#prompts.question());
    const most = Math.min(DECODE_TOKENS.most, this.#runner.contextTokens / 4);
    const inTime = Number.isFinite(value) ? value * DECODE_SECONDS : most;
    this.#decodeTokens = Math.floor(Math.max(DECODE_TOKENS.fewest, Math.min(most, inTime)));
  }

  decode(sampling) {
    const sample = () => this.#decode(sampling, this.#prompts.question());
    return median("tokens/s", this.#repeats, sample);
  }

  decodeLong() {
    const prompt = this.#prompts.words(this.#wordsFor(LONG_CONTEXT_TOKENS, this.#decodeTokens));
    return median("tokens/s", this.#repeats, () => this.#decode(GREEDY, prompt));
  }

  prefill(tokens) {
    const sample = () => this.#prefill(this.#prompts.words(this.#wordsFor(tokens, 1)), tokens);
    return median("tokens/s", this.#repeats, sample);
  }

  /** 100 kB through the chat template and the tokenizer. */
  tokenize() {
    return median("ms", this.#repeats, async () => {
      const messages = [{ role: "user", content: this.#prompts.document(100_000) }];
      const startedAt = performance.now();
      const promptTokens = await this.#runner.countTokens({ messages });
      return { value: performance.now() - startedAt, promptTokens };
    });
  }

  async profile() {
    const promptTokens = Math.min(512, this.#runner.contextTokens / 2);
    return { tables: await this.#runner.profile({ promptTokens }) };
  }

  async #calibrate(words) {
    const { promptTokens } = await this.#prefill(this.#prompts.words(words));
    this.#tokensPerWord = promptTokens / words;
  }

  #decode(sampling, prompt) {
    return this.#runner.decode({ ...sampling, prompt, max_tokens: this.#decodeTokens });
  }

  #prefill(prompt, mostTokens) {
    return this.#runner.prefill({ ...GREEDY, prompt, max_tokens: 1 }, mostTokens);
  }

  #wordsFor(tokens, answerTokens) {
    const room = USABLE_CONTEXT * this.#runner.contextTokens - answerTokens - 8;
    return Math.floor(Math.min(tokens, room) / this.#tokensPerWord);
  }
}
