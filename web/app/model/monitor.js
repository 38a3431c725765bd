import { computed, effect, signal } from "@preact/signals";
import { poll } from "../timing.js";

const POLL_MILLISECONDS = 1000;

/** The running engine's latest `stats()`. */
export class Monitor {
  stats = signal(null);
  download = computed(() => this.stats.value?.weights.download ?? null);
  #session;

  constructor(session) {
    this.#session = session;
    effect(() => {
      const engine = session.engine.value;
      this.stats.value = null;
      if (!engine) return undefined;
      const onStats = (stats) => {
        this.stats.value = stats;
      };
      return poll(() => engine.stats(), onStats, POLL_MILLISECONDS);
    });
  }

  /** Shows the effect of a click without waiting for the next reading. */
  async refresh() {
    const engine = this.#session.engine.value;
    const stats = await engine?.stats();
    if (engine && engine === this.#session.engine.value) this.stats.value = stats;
  }
}
