// Starts Pyodide with the webmoe package in it. Runs in a worker, from the engine folder.

import { loadPyodide } from "pyodide";
import createPyodideModule from "pyodide/pyodide.asm.mjs";
import { info } from "pyodide/pyodide-lock.json";

const beside = (name) => new URL(name, import.meta.url).href;

async function download(name) {
  const response = await fetch(beside(name));
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}`);
  return response.arrayBuffer();
}

export async function bootPython() {
  const [pyodide, sources] = await Promise.all([
    loadPyodide({
      indexURL: beside("."),
      createPyodideModule,
      lockFileContents: { info, packages: {} },
    }),
    download("webmoe.zip"),
  ]);
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  const install = (archive) => pyodide.unpackArchive(archive, "zip", { extractDir });
  install(sources);

  // webmoe/bridge.py is the other end of this module.
  let numpy;
  pyodide.registerJsModule("webmoe_host", {
    importRuntime: (name) => import(beside(`runtime/${name}.js`)),
    installNumpy: async () => {
      numpy ??= download("numpy.zip").then(install);
      await numpy;
    },
  });
  return pyodide;
}
