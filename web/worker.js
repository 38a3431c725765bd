// Passes calls from webmoe.js to webmoe/worker.py, and its replies back.

import { bootPython } from "./boot.js";

let outbox = [];

/** All that Python says before it next waits travels as one message. */
function post(id, kind, value) {
  if (outbox.push({ id, kind, value }) > 1) return;
  queueMicrotask(() => {
    const replies = outbox;
    outbox = [];
    postMessage(replies);
  });
}

function giveUp(code, error) {
  post(null, "fatal", { code, cause: error.message });
}

async function boot() {
  const pyodide = await bootPython();
  pyodide._api.on_fatal = (error) => giveUp("worker-crashed", error);
  return pyodide.pyimport("webmoe.worker").serve(post);
}

/** A worker's first request for the GPU, or for its files, is slow: let that pass during the boot. */
function warmUp() {
  navigator.gpu?.requestAdapter({ powerPreference: "high-performance" }).catch(() => {});
  navigator.storage?.getDirectory?.().catch(() => {});
}

warmUp();
const ready = boot().catch((error) => giveUp("boot-failed", error));

self.onmessage = async ({ data: { id, kind, callJson, files } }) => {
  const worker = await ready;
  if (!worker) return;
  if (kind === "call") worker.start(id, callJson, files);
  else if (kind === "cancel") worker.cancel(id);
  else post(id, "result");
};
