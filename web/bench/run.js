// Takes one engine through the chosen measures on one model.

import { asBlobs } from "./blobs.js";
import { Bench, GREETING, MEASURES, median } from "./measures.js";

const START_CONTEXT_TOKENS = 1024;

/**
 * Calls `onResult` for each measure as it ends, with its figures or its `error`.
 * `job` has `source`, `engine`, `settings`, `measures`, `repeats`, `limitSeconds` for each step,
 * and `frameUrl`. With the `parts` that `findParts` gives, the engine gets the model as blobs.
 */
export async function runBenchmark(job, onResult) {
  const attempt = async (measure, work) => {
    try {
      const outcome = await withinLimit(work(), job.limitSeconds);
      if (outcome) onResult({ measure, ...outcome });
      return true;
    } catch (error) {
      onResult({ measure, error: error.message ?? String(error) });
      return measure !== "load" && !(error instanceof TooSlow);
    }
  };
  if (job.measures.includes("bandwidth") && job.engine === "webmoe") {
    await inFrame(job, (module) =>
      attempt("bandwidth", async () => ({ tables: await module.bandwidth() })),
    );
  }
  const onModel = job.measures.filter((name) => name in MEASURES);
  const wantsStart = job.measures.includes("start");
  if (onModel.length === 0 && !wantsStart) return;

  const ready = { ...job };
  const join = async () => {
    ready.source = await asBlobs(job.parts, job.source);
  };
  if (job.parts && !(await attempt("load", join))) return;
  const forStart = await inFrame(job, (module) => measureLoaded(ready, module, onModel, attempt));
  if (forStart && wantsStart) {
    await attempt("start", () => median("ms", job.repeats, () => timeStart(ready, forStart)));
  }
}

export async function findParts(source, frameUrl) {
  return (await inFrame({ engine: "webmoe", frameUrl }, ({ inspect }) => inspect(source))).parts;
}

/** Leaves the model in the engine's cache. Gives the configuration for timing a start. */
async function measureLoaded({ source, settings, repeats }, module, names, attempt) {
  const needed = names.map((name) => MEASURES[name].contextTokens);
  const contextTokens = Math.max(START_CONTEXT_TOKENS, ...needed);
  let runner;
  let bench;
  let forStart;
  const loaded = await attempt("load", async () => {
    const startedAt = performance.now();
    forStart = await module.configure(source, settings, START_CONTEXT_TOKENS);
    runner = await module.open(source, await module.configure(source, settings, contextTokens));
    bench = new Bench(runner, repeats);
    if (names.length > 0) await bench.warmUp(await warmUpTokens());
    else await runner.settle();
    const value = (performance.now() - startedAt) / 1000;
    return { value, unit: "s", ...(await runner.describe()) };
  });
  if (!loaded) return null;
  for (const name of names) {
    const { needs, run } = MEASURES[name];
    if (needs && !runner[needs]) continue;
    if (!(await attempt(name, () => run(bench)))) return forStart; // it is still busy
  }
  await attempt("unload", async () => void (await runner.close()));
  return forStart;
}

/** From the request for a new page to the first token of its first answer. */
function timeStart(job, configuration) {
  const startedAt = performance.now();
  return inFrame(job, async (module) => {
    const runner = await module.open(job.source, configuration);
    const loadMilliseconds = performance.now() - startedAt;
    await runner.greet(GREETING);
    const value = performance.now() - startedAt;
    await runner.close();
    return { value, loadMilliseconds };
  });
}

async function inFrame({ engine, frameUrl }, work) {
  const frame = Object.assign(document.createElement("iframe"), { src: frameUrl, hidden: true });
  await new Promise((resolve) => {
    frame.onload = resolve;
    document.body.append(frame);
  });
  try {
    return await work(await frame.contentWindow.importRunner(engine));
  } finally {
    frame.remove();
  }
}

/** A long prompt reaches nearly every expert, but takes minutes on a software adapter. */
async function warmUpTokens() {
  const adapter = await navigator.gpu.requestAdapter();
  return adapter.info.isFallbackAdapter ? 32 : 512;
}

class TooSlow extends Error {}

function withinLimit(work, seconds) {
  return new Promise((resolve, reject) => {
    const late = new TooSlow(`Not done in ${seconds} s, so what is left on this load is skipped.`);
    const timer = setTimeout(reject, 1000 * seconds, late);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
