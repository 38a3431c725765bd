// Starts Python once, at build time, and keeps its memory: a visitor's browser then neither starts
// the interpreter nor compiles and imports the engine. web/boot.js restores it.

import { readFile, writeFile } from "node:fs/promises";
import { loadPyodide } from "pyodide";
import { installFiles } from "../web/python-files.js";
import { packSnapshot } from "../web/snapshot.js";

/**
 * `filesPath` holds the package as `{ path: text }`, and `script` imports what is to be kept.
 * Returns the snapshot's layout.
 */
export async function writeSnapshot(filesPath, script, outPath) {
  const files = JSON.parse(await readFile(filesPath, "utf8"));
  const pyodide = await loadPyodide({
    _makeSnapshot: true,
    _sysExecutable: "python", // by default, a path on the machine that builds
    env: { PYTHONDONTWRITEBYTECODE: "1" },
    fsInit: installFiles(files),
  });
  pyodide.runPython(script);
  const { layout, pieces } = packSnapshot(pyodide.makeMemorySnapshot());
  // Compression is left to the host: a browser undoes that off the worker's thread.
  await writeFile(outPath, pieces);
  return layout;
}
