// The page that `webmoe ask` and `webmoe bench` open in a headless browser.

import { describe } from "../bench/describe.js";
import { findParts, runBenchmark } from "../bench/run.js";
import { runDriven } from "../driven.js";

const inSite = (path) => new URL(`../${path}`, location.href).href;

async function ask({ path, options, request }, report) {
  const { load } = await import(inSite("webmoe.js"));
  const onProgress = (progress) => report("progress", progress);
  const engine = await load(inSite(path), { ...options, backgroundDownload: false, onProgress });
  report("loaded", (await engine.stats()).gpu);
  const chunks = await engine.chat.completions.create({ ...request, stream: true }, { onProgress });
  for await (const { choices } of chunks) report("chunk", choices[0]);
}

async function bench({ path, labels, earlier, ...job }, report) {
  const whole = { ...job, source: path && inSite(path), frameUrl: inSite("bench/frame.html") };
  if (job.engine === "wllama" && !path.endsWith(".gguf")) {
    whole.parts = await findParts(whole.source, whole.frameUrl); // it takes no other URL
  }
  return runBenchmark(whole, (figures) => {
    const result = { ...labels, engine: job.engine, ...figures };
    report("result", { result, text: describe(result, earlier) });
  });
}

runDriven(({ task, ...job }, report) => ({ ask, bench })[task](job, report));
