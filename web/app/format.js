// Numbers as people read them. Sizes are decimal, as on download pages.

export const GIGABYTE = 1e9;

export function formatBytes(bytes) {
  if (bytes >= GIGABYTE) return `${(bytes / GIGABYTE).toFixed(1)} GB`;
  if (bytes >= 1e6) return `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`;
  return `${Math.ceil(bytes / 1e3)} kB`;
}

export function formatCount(count) {
  return count.toLocaleString("en");
}

/** "1 token", "2,048 tokens" */
export function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Three digits are as many as a speed or a wait can claim. */
export function formatMeasure(value) {
  return value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });
}

export function formatWait(seconds) {
  return seconds < 1 ? `${Math.ceil(1000 * seconds)} ms` : `${formatMeasure(seconds)} s`;
}

export function formatTimeLeft(seconds) {
  if (seconds < 60) return `${Math.ceil(seconds)} s left`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min left`;
  return `${(seconds / 3600).toFixed(1)} h left`;
}
