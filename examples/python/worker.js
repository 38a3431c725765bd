import { loadPyodide } from "./pyodide/pyodide.mjs";

const pyodide = await loadPyodide({ packages: ["micropip"] });
await pyodide.pyimport("micropip").install("https://site.example/webmoe-0.1.0-py3-none-any.whl");

await pyodide.runPythonAsync(await (await fetch("routing.py")).text());
postMessage(await pyodide.runPythonAsync("await main()").catch(String));
