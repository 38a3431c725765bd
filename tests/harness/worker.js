// The product's Python, plus the package `checks`. Answers one call at a time, in JSON.

for (const level of ["log", "info", "warn", "error"]) {
  console[level] = (...parts) => postMessage({ log: parts.join(" ") });
}

const CALL = `
import inspect, json, pkgutil

async def call(target, arguments_json):
    result = pkgutil.resolve_name(target)(*json.loads(arguments_json))
    if inspect.isawaitable(result):
        result = await result
    return json.dumps(result, default=lambda array: array.tolist())

call
`;

async function boot() {
  const { engine } = await (await fetch("../build.json")).json();
  const { bootPython } = await import(`../${engine}boot.js`);
  const pyodide = await bootPython();
  pyodide.unpackArchive(await (await fetch("checks.zip")).arrayBuffer(), "zip");
  return pyodide.runPython(CALL);
}

const ready = boot();

self.onmessage = async ({ data: { target, argumentsJson } }) => {
  try {
    const call = await ready;
    postMessage({ resultJson: await call(target, argumentsJson) });
  } catch (error) {
    postMessage({ error: error.type ? error.message : (error.stack ?? String(error)) });
  }
};
