import { computed, signal } from "@preact/signals";

/** The models that are kept on this computer. */
export class Storage {
  models = signal([]);
  persistent = signal(null); // whether the browser has promised not to evict them
  #api;
  #session;
  #monitor;

  constructor(api, session, monitor) {
    this.#api = api;
    this.#session = session;
    this.#monitor = monitor;
  }

  /** Keeps the list fresh from now on. */
  watch() {
    computed(() => this.#monitor.download.value?.loaded).subscribe(() => this.refresh());
    this.#session.phase.subscribe(() => this.refresh());
  }

  async refresh() {
    const models = await (await this.#api).listCached();
    // A model that another tab is using alone cannot be measured, and has its whole size reserved.
    this.models.value = models.map((model) => ({
      ...model,
      cachedBytes: model.cachedBytes ?? model.sizeBytes,
    }));
    this.persistent.value = await navigator.storage.persisted();
  }

  find(url) {
    return this.models.value.find((model) => model.url === url);
  }

  async delete(model) {
    const session = this.#session;
    const running = ["loading", "ready"].includes(session.phase.value) && session.model.value;
    await session.forget(model);
    try {
      await (await this.#api).deleteCached(model.id);
    } catch (error) {
      if (running && !session.model.value) session.reopen(running);
      throw error;
    }
    await this.refresh();
  }
}
