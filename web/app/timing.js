import { effect } from "@preact/signals";

const SPEED_WINDOW_MILLISECONDS = 5000;
const SPEED_SETTLING_MILLISECONDS = 500;

/** Calls `run` at most once in `milliseconds`, at the end of that time. */
export function throttle(run, milliseconds) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    setTimeout(() => {
      isDue = false;
      run();
    }, milliseconds);
  };
}

/** Calls `read` again and again, one call at a time, while the tab shows. Returns what stops it. */
export function poll(read, onValue, milliseconds) {
  let stopped = false;
  const step = async () => {
    if (stopped) return;
    if (!document.hidden) {
      // A failed reading only leaves the display stale; the request it disturbs reports the cause.
      const value = await read().catch(() => null);
      if (value && !stopped) onValue(value);
    }
    setTimeout(step, milliseconds);
  };
  step();
  return () => {
    stopped = true;
  };
}

/** The value of `source` (a signal), once it has one. Rejects when `abortSignal` aborts. */
export async function whenSet(source, abortSignal) {
  const { promise, resolve, reject } = Promise.withResolvers();
  abortSignal?.addEventListener("abort", () => reject(abortSignal.reason));
  const stopWatching = effect(() => {
    if (source.value) resolve(source.value);
  });
  return promise.finally(stopWatching);
}

/** How fast a count has grown over the last few seconds. */
export class SpeedMeter {
  #samples = [];

  /** Units per second, or 0 while that is unknown. Without a count, it starts afresh. */
  read(count) {
    const now = performance.now();
    if (count === undefined) this.#samples = [];
    else this.#samples.push({ at: now, count });
    while (now - this.#samples[1]?.at > SPEED_WINDOW_MILLISECONDS) this.#samples.shift();
    const [first] = this.#samples;
    if (!first || now - first.at < SPEED_SETTLING_MILLISECONDS) return 0;
    return (1000 * (count - first.count)) / (now - first.at);
  }
}
