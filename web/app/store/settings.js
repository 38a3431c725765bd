import { storedSignal } from "./stored-signal.js";

/** Named as in the API's request. Each starts as null, which leaves the choice to the model. */
const SAMPLING = [
  "temperature",
  "top_p",
  "top_k",
  "min_p",
  "repetition_penalty",
  "max_tokens",
  "seed",
];

export function createSettings() {
  const setting = (name, initial) => storedSignal("localStorage", name, initial);
  // Another tab's choice does not change this tab's engine, so it waits for the next visit.
  const ofEngine = (name) => storedSignal("localStorage", name, null, { followsTabs: false });
  // The sites of one owner on GitHub Pages share an origin, and each brings its own model.
  const ofSite = (name) => setting(`${name}:${new URL(".", document.baseURI).pathname}`, null);
  return {
    sampling: Object.fromEntries(SAMPLING.map((name) => [name, setting(name, null)])),
    systemPrompt: setting("systemPrompt", "You are a helpful assistant."),
    reasoningEffort: setting("reasoningEffort", null),
    contextLength: ofEngine("contextLength"),
    gpuMemory: ofEngine("gpuMemory"),
    theme: setting("theme", "system"),
    lastModel: ofSite("lastModel"),
    lastBundledUrl: ofSite("lastBundledUrl"),
  };
}

/** The values of `reasoning_effort` that a model takes, each with its name. */
export function reasoningChoices({ reasoningSwitch, reasoningEfforts }) {
  const levels = reasoningEfforts.map((level) => [level, level[0].toUpperCase() + level.slice(1)]);
  if (!reasoningSwitch) return levels;
  return [["none", "Off"], ...(levels.length > 0 ? levels : [["medium", "On"]])];
}

/** What the settings add to a request to the model that `info` describes. */
export function requestSettings({ sampling, reasoningEffort }, info) {
  const takesEffort = reasoningChoices(info).some(([effort]) => effort === reasoningEffort.value);
  return chosen({ ...sampling, ...(takesEffort && { reasoning_effort: reasoningEffort }) });
}

/** Signals as plain options, without those that are null. */
export function chosen(signals) {
  const entries = Object.entries(signals).map(([name, setting]) => [name, setting.value]);
  return Object.fromEntries(entries.filter(([, value]) => value !== null));
}
