// Builds the chat page, and the service worker that keeps the finished site offline.

import { createHash } from "node:crypto";
import { copyFile, cp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { build } from "esbuild";

const WEB = path.dirname(import.meta.dirname);
// Character maps, without which many Chinese, Japanese and Korean PDFs have no text.
const PDF_CMAPS = path.join(WEB, "../node_modules/pdfjs-dist/cmaps");
const NOT_KEPT_OFFLINE = [
  /^(sw\.js|site\.json)$/,
  /^(models|terminal|app\/cmaps)\//,
  /\.whl$|^bench\/.*\.wasm$/,
  /(^|\/)\./,
];

/** Writes index.html and all that it loads, beside webmoe.js. Returns esbuild's metafile. */
export async function bundlePage(siteDir) {
  const outdir = path.resolve(siteDir, "app");
  await rm(outdir, { recursive: true, force: true });
  const common = { outdir, bundle: true, minify: true, format: "esm", metafile: true };
  const pdfWorker = await build({
    ...common,
    entryPoints: [path.join(WEB, "app/chat/pdf-worker.js")],
    entryNames: "[name]-[hash]",
  });
  const page = await build({
    ...common,
    entryPoints: [path.join(WEB, "app/main.jsx")],
    entryNames: "[name]-[hash]",
    splitting: true,
    jsx: "automatic",
    jsxImportSource: "preact",
    loader: { ".woff2": "file", ".woff": "empty", ".ttf": "empty" },
    define: {
      PDF_WORKER_FILE: JSON.stringify(entryOutput(pdfWorker, "pdf-worker.js").file),
      LIBRARY_FILE: JSON.stringify(await libraryFile(siteDir)),
    },
  });

  await cp(PDF_CMAPS, path.join(outdir, "cmaps"), { recursive: true });

  const main = entryOutput(page, "main.jsx");
  const html = (await readFile(path.join(WEB, "index.html"), "utf8"))
    .replace("{{script}}", `app/${main.file}`)
    .replace("{{stylesheet}}", `app/${path.basename(main.cssBundle)}`);
  await writeFile(path.join(siteDir, "index.html"), html);
  await writeFile(path.join(siteDir, "site.json"), JSON.stringify({ model: null }));
  for (const name of ["icon.svg", "manifest.webmanifest"]) {
    await copyFile(path.join(WEB, name), path.join(siteDir, name));
  }
  return {
    inputs: { ...page.metafile.inputs, ...pdfWorker.metafile.inputs },
    outputs: { ...page.metafile.outputs, ...pdfWorker.metafile.outputs },
  };
}

/** Writes sw.js, which names every file of the site by its hash. Call it last. */
export async function bundleServiceWorker(siteDir) {
  const files = {};
  for (const name of await filesUnder(siteDir)) {
    if (NOT_KEPT_OFFLINE.some((pattern) => pattern.test(name))) continue;
    files[name] = `sha256-${sha256(await readFile(path.join(siteDir, name)))}`;
  }
  const listing = JSON.stringify(files);
  await build({
    entryPoints: [path.join(WEB, "service-worker.js")],
    outfile: path.join(siteDir, "sw.js"),
    define: { SITE_FILES: listing, SITE_VERSION: JSON.stringify(sha256(listing)) },
  });
}

/** webmoe.js keeps its name, so the query is what stops an HTTP cache from giving an older one. */
async function libraryFile(siteDir) {
  const hash = sha256(await readFile(path.join(siteDir, "webmoe.js")));
  return `webmoe.js?${encodeURIComponent(hash.slice(0, 10))}`;
}

function entryOutput({ metafile }, entryName) {
  const [file, output] = Object.entries(metafile.outputs).find(([, { entryPoint }]) =>
    entryPoint?.endsWith(`/${entryName}`),
  );
  return { ...output, file: path.basename(file) };
}

async function filesUnder(folder) {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => path.relative(folder, path.join(entry.parentPath, entry.name)))
    .map((name) => name.replaceAll(path.sep, "/"))
    .sort();
}

function sha256(data) {
  return createHash("sha256").update(data).digest("base64");
}
