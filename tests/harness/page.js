// Gives pytest `callCheck`; with a channel in the URL, runs the calls that drive.py sends instead.

import { runDriven } from "./driven.js";

function startWorker(onLog) {
  const worker = new Worker("worker.js", { type: "module" });
  let settle;
  worker.onmessage = ({ data }) => ("log" in data ? onLog(data.log) : settle(data));
  worker.onerror = (event) => settle({ error: event.message ?? "The worker did not start." });

  const call = (target, argumentsJson, seconds) =>
    new Promise((resolve) => {
      const late = { error: `No answer in ${seconds} s.`, timedOut: true };
      const timer = setTimeout(resolve, seconds * 1000, late);
      settle = (answer) => {
        clearTimeout(timer);
        resolve(answer);
      };
      worker.postMessage({ target, argumentsJson });
    });
  return { call, stop: () => worker.terminate() };
}

/** Calls share one worker. One that hangs is replaced, so the later calls still run. */
function checkCaller(onLog) {
  let worker;
  return async (target, argumentsJson, seconds) => {
    worker ??= startWorker(onLog);
    const answer = await worker.call(target, argumentsJson, seconds);
    if (answer.timedOut) {
      worker.stop();
      worker = undefined;
    }
    return answer;
  };
}

if (location.hash) {
  runDriven(async ({ calls, seconds }, report) => {
    const call = checkCaller((text) => report("log", { text }));
    for (const [target, argumentsJson] of calls) {
      report("answer", { target, argumentsJson, ...(await call(target, argumentsJson, seconds)) });
    }
  });
} else {
  globalThis.callCheck = checkCaller(console.log);
}
