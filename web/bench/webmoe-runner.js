// webmoe as the benchmark drives it: through webmoe.js and nothing else.

const webmoe = await import(new URL("../webmoe.js", document.baseURI).href);
const POLL_MILLISECONDS = 100;

export const { inspect } = webmoe;

export async function bandwidth() {
  const { read, matvec } = await webmoe.bandwidth();
  return Object.entries({ read, ...matvec }).map(([kernel, bytesPerSecond]) => ({
    kernel,
    "GB/s": bytesPerSecond / 1e9,
    "% of read": (100 * bytesPerSecond) / read,
  }));
}

/**
 * The options of `load` that `settings` stand for. The budget holds every expert unless it is
 * given (null is webmoe's default), and `expertSlots` may be a share, such as "50%".
 */
export async function configure(source, { plan, ...settings }, contextTokens) {
  const { maxContextLength, experts } = await webmoe.inspect(source);
  const contextLength = Math.min(contextTokens, maxContextLength);
  const { residentGpuBytes } = await webmoe.inspect(source, { contextLength });
  const options = { contextLength, gpuMemory: Math.ceil(1.25 * residentGpuBytes), ...settings };
  options.gpuMemory ??= await webmoe.defaultGpuMemory(); // beside `expertSlots`, null is no limit
  const percent = `${options.expertSlots}`.match(/^(\d+(\.\d+)?)%$/)?.[1];
  if (percent) options.expertSlots = Math.max(Math.ceil((experts * percent) / 100), 1);
  return { options, request: plan ? { plan } : {} };
}

export async function open(source, { options, request }) {
  const engine = await webmoe.load(source, options);
  const counted = async (work) => {
    const before = (await engine.stats()).experts;
    const outcome = await work();
    return { ...outcome, ...paging(before, (await engine.stats()).experts) };
  };
  return {
    contextTokens: engine.info.contextLength,
    greet: ({ messages, ...rest }) =>
      engine.info.supportsChat
        ? engine.chat.completions.create({ ...request, ...rest, messages })
        : engine.completions.create({ ...request, ...rest, prompt: messages.at(-1).content }),
    decode: (completion) => counted(() => timeDecode(engine, { ...request, ...completion })),
    prefill: (completion, mostTokens) =>
      counted(() => timePrefill(engine, { ...request, ...completion }, mostTokens)),
    countTokens: engine.countTokens,
    profile: engine.profile,
    settle: () => downloaded(engine),
    describe: async () => {
      const { gpu, experts, heapBytes } = await engine.stats();
      const { slotsPerLayer } = experts;
      return { gpu: gpu.name, gpuBytes: gpu.usedBytes, heapBytes, slotsPerLayer };
    },
    close: engine.unload,
  };
}

/** The clock starts with the first tokens, so that reading the prompt does not count. */
async function timeDecode(engine, request) {
  const arrivals = [];
  let tokens = 0;
  let promptTokens;
  const streamed = { ...request, stream: true, stream_options: { include_usage: true } };
  for await (const { choices, usage } of await engine.completions.create(streamed)) {
    promptTokens ??= usage?.prompt_tokens;
    const count = choices[0]?.token_ids?.length ?? 0;
    tokens += count;
    if (count > 0) arrivals.push({ tokens, at: performance.now() });
  }
  const [first, last] = [arrivals[0], arrivals.at(-1)];
  return {
    value: (1000 * (last.tokens - first.tokens)) / (last.at - first.at),
    promptTokens,
    tokens,
  };
}

/** As with wllama's clock, tokenizing is left out. */
async function timePrefill(engine, request, mostTokens) {
  const room = Math.min(mostTokens ?? Infinity, engine.info.contextLength - request.max_tokens);
  const prompt = (await engine.tokenize(request.prompt)).slice(0, room);
  const startedAt = performance.now();
  const { usage } = await engine.completions.create({ ...request, prompt });
  const tokens = usage.prompt_tokens - (usage.prompt_tokens_details?.cached_tokens ?? 0);
  return { value: (1000 * tokens) / (performance.now() - startedAt), promptTokens: prompt.length };
}

function paging(before, after) {
  const [hits, misses, roundTrips] = ["hits", "misses", "roundTrips"].map(
    (count) => after[count] - before[count],
  );
  return hits + misses > 0 ? { hitRate: hits / (hits + misses), misses, roundTrips } : {};
}

async function downloaded(engine) {
  for (;;) {
    const { state, error } = (await engine.stats()).weights.download ?? {};
    if (state === "failed") throw new Error(error?.message ?? error);
    if (state !== "running") return;
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}
