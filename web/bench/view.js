// The benchmark as a page: anyone can measure their own machine and copy the result.

import { CATALOGUE } from "../app/model/catalogue.js";
import { nameOfAddress, nameOfFile } from "../app/model/names.js";
import { checkSupport } from "../client/support.js";
import { describe, summarize } from "./describe.js";
import { findParts, runBenchmark } from "./run.js";

// A visitor's GPU may be small, so these keep webmoe's default memory budget.
const RUNS = {
  webmoe: { label: "webmoe", engine: "webmoe", settings: { gpuMemory: null } },
  paged: {
    label: "webmoe, 50% slots",
    engine: "webmoe",
    settings: { gpuMemory: null, expertSlots: "50%" },
  },
  plain: {
    label: "webmoe, default limits",
    engine: "webmoe",
    settings: { gpuMemory: null, gpuFeatures: [] },
  },
  wllama: { label: "wllama", engine: "wllama", settings: {} },
};
const COMMON = { repeats: 3, limitSeconds: 1800, frameUrl: "frame.html" };

const form = document.querySelector("form");
const { address, files, start, copy } = form.elements;
const table = document.querySelector("table");
const say = (text) => document.querySelector("#status").replaceChildren(text);
const support = await checkSupport();
let report = [];

async function measure() {
  const choices = new FormData(form);
  if (!choices.has("run") || !choices.has("measure")) {
    throw new Error("Choose at least one engine and one measure.");
  }
  const measures = choices.getAll("measure");
  const source = files.files.length > 0 ? [...files.files] : address.value;
  const needsModel = measures.some((name) => name !== "bandwidth");
  say("Reading the model's header.");
  const parts = needsModel ? await findParts(source, COMMON.frameUrl) : [];
  const nameOf = typeof source === "string" ? nameOfAddress : nameOfFile;
  const name = needsModel ? nameOf(parts[0][0]) : "No model";
  const results = [];
  report = [`${name} on ${support.gpu.name}`, navigator.userAgent];
  table.tBodies[0].replaceChildren();

  for (const { label, engine, settings } of choices.getAll("run").map((name) => RUNS[name])) {
    say(`Measuring ${label}. A download comes first, if the model is new here.`);
    const job = { ...COMMON, source, engine, settings, measures };
    // Given a URL, wllama would leave its own copy of the model on the visitor's disk.
    if (engine === "wllama") job.parts = parts;
    if (engine === "webmoe") job.settings = { ...settings, onProgress: sayDownload(label) };
    await runBenchmark(job, (figures) => {
      const result = { run: label, engine, ...figures };
      addRow(result, summarize(result, results));
      report.push(describe(result, results));
      results.push(result);
    });
  }
  say(`Done, on ${support.gpu.name}.`);
}

function sayDownload(label) {
  return ({ phase, loaded, total }) => {
    if (phase !== "download") return;
    const percent = Math.floor((100 * loaded) / total);
    say(percent < 100 ? `Downloading the model: ${percent}%` : `Measuring ${label}.`);
  };
}

function addRow({ run, measure, tables }, { headline, details }) {
  const element = (tag, textContent, className = "") =>
    Object.assign(document.createElement(tag), { textContent, className });
  const figures = element("td", "");
  figures.append(element("strong", headline), element(tables ? "pre" : "p", details, "hint"));
  if (tables) figures.lastChild.tabIndex = 0; // it scrolls on a narrow screen
  table.tBodies[0].insertRow().append(element("td", run), element("td", measure), figures);
  table.hidden = copy.disabled = false;
}

// The model is whichever was given last.
files.onchange = () => {
  address.required = files.files.length === 0;
  if (!address.required) address.value = "";
};
address.oninput = () => {
  files.value = "";
  address.required = true;
};

form.onsubmit = async (event) => {
  event.preventDefault();
  start.disabled = true;
  await measure().catch((error) => say(error.message));
  start.disabled = false;
};

copy.onclick = async () => {
  await navigator.clipboard.writeText(report.join("\n"));
  say("Copied.");
};

const site = await (await fetch("../site.json")).json().catch(() => ({}));
const usual = site.model ? new URL(`../${site.model.url}`, location).href : CATALOGUE[0].url;
if (files.files.length === 0) address.value ||= usual;
start.disabled = !support.ok;
if (!support.ok) say([support.message, support.command].join("\n"));
