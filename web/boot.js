// Starts Pyodide with the webmoe package already imported, from the memory snapshot that
// bundler/snapshot.mjs took. Runs in a worker, from the engine folder.

import { loadPyodide } from "pyodide";
import createModule from "pyodide/pyodide.asm.mjs";
import { info } from "pyodide/pyodide-lock.json";
import { installFiles } from "./python-files.js";
import { unpackSnapshot } from "./snapshot.js";

const beside = (name) => new URL(name, import.meta.url).href;
const EARLY_RUNTIME = ["tape", "template", "weights"]; // every load needs them
const RESEED = "import random; random.seed()"; // or every visitor would draw the same numbers

async function download(name) {
  const response = await fetch(beside(name));
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}`);
  return response;
}

/** Pyodide is handed only the snapshot's preamble, so that it compiles while the rest arrives. */
async function createPyodideModule(settings, arriving) {
  const [module, snapshot] = await Promise.all([
    Promise.race([wasmFailure(), createModule(settings)]),
    arriving,
  ]);
  if (module.HEAPU8.length < SNAPSHOT_LAYOUT.heapBytes)
    module.growMemory(SNAPSHOT_LAYOUT.heapBytes);
  // CPython keeps a pointer to a call trampoline, which only some JavaScript engines can compile.
  // This browser's pointer must stand, not that of the Node that took the snapshot.
  const offset = module.HEAP32[module.__PyEM_EMSCRIPTEN_TRAMPOLINE_OFFSET / 4];
  const word = (module.__PyRuntime + offset) / 4;
  const trampoline = module.HEAP32[word];
  unpackSnapshot(SNAPSHOT_LAYOUT, snapshot, module.HEAPU8);
  module.HEAP32[word] = trampoline;
  return module;
}

/** When its WebAssembly does not load, Pyodide only warns, and then waits for ever. */
function wasmFailure() {
  const { instantiateStreaming } = WebAssembly;
  return new Promise((_, reject) => {
    WebAssembly.instantiateStreaming = (...parts) => {
      WebAssembly.instantiateStreaming = instantiateStreaming;
      const instantiating = instantiateStreaming(...parts);
      instantiating.catch(reject);
      return instantiating;
    };
  });
}

export async function bootPython() {
  const snapshot = download("python.snapshot").then((response) => response.arrayBuffer());
  const importRuntime = (name) => import(beside(`runtime/${name}.js`));
  const early = Promise.all(EARLY_RUNTIME.map(importRuntime));
  const files = download("python-files.json").then((response) => response.json());
  const loading = loadPyodide({
    indexURL: beside("."),
    createPyodideModule: (settings) => createPyodideModule(settings, snapshot),
    lockFileContents: { info, packages: {} },
    fsInit: installFiles(files),
    _loadSnapshot: Uint8Array.from(SNAPSHOT_LAYOUT.preamble),
  });
  const [pyodide] = await Promise.all([loading, snapshot, files, early]);
  pyodide.runPython(RESEED);

  // webmoe/bridge.py is the other end of this module.
  let numpy;
  const installNumpy = async () => {
    const archive = await (await download("numpy.zip")).arrayBuffer();
    pyodide.unpackArchive(archive, "zip", { extractDir: pyodide._api.sitePackages });
  };
  pyodide.registerJsModule("webmoe_host", {
    importRuntime,
    installNumpy: () => {
      numpy ??= installNumpy().catch((error) => {
        numpy = undefined;
        throw error;
      });
      return numpy;
    },
  });
  return pyodide;
}
