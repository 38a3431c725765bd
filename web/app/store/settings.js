import { storedSignal } from "./stored-signal.js";

/** Named as in the API's request. Null leaves a choice to the engine. */
const REQUEST_DEFAULTS = Object.freeze({
  temperature: 0.7,
  top_p: 0.95,
  top_k: 40,
  min_p: 0,
  repetition_penalty: 1,
  max_tokens: null,
  seed: null,
});

export function createSettings() {
  const setting = (name, initial) => storedSignal("localStorage", name, initial);
  const request = Object.entries(REQUEST_DEFAULTS).map(([name, initial]) => [
    name,
    setting(name, initial),
  ]);
  return {
    request: Object.fromEntries(request),
    systemPrompt: setting("systemPrompt", "You are a helpful assistant."),
    reasoningEffort: setting("reasoningEffort", null),
    contextLength: setting("contextLength", null),
    gpuMemory: setting("gpuMemory", null),
    theme: setting("theme", "system"),
    lastModel: setting("lastModel", null),
  };
}

export function restoreDefaults(request) {
  for (const [name, initial] of Object.entries(REQUEST_DEFAULTS)) request[name].value = initial;
}

/** Signals as plain options, without those that are null. */
export function chosen(signals) {
  const entries = Object.entries(signals).map(([name, setting]) => [name, setting.value]);
  return Object.fromEntries(entries.filter(([, value]) => value !== null));
}
