import { signal } from "@preact/signals";

const KEY_PREFIX = "webmoe.v1.";

/**
 * A signal kept as JSON in `area` ("localStorage" or "sessionStorage"). Each value has its own
 * key, so that no tab overwrites what another has changed.
 */
export function storedSignal(area, name, initial, { followsTabs = true } = {}) {
  const key = KEY_PREFIX + name;
  const read = () => attempt(() => JSON.parse(window[area].getItem(key))) ?? initial;
  const stored = signal(read());
  stored.subscribe((value) => {
    if (JSON.stringify(value) === JSON.stringify(read())) return;
    attempt(() => window[area].setItem(key, JSON.stringify(value)));
  });
  addEventListener("storage", (event) => {
    if (followsTabs && event.key === key) stored.value = read();
  });
  return stored;
}

// Where storage is blocked or full, the value lasts as long as the page does.
function attempt(access) {
  try {
    return access();
  } catch {
    return null;
  }
}
