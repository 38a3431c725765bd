import { batch, computed, signal } from "@preact/signals";
import { chosen } from "../store/settings.js";
import { whenSet } from "../timing.js";

export const CURED_BY_REOPENING = [
  "device-lost",
  "disk-failed",
  "file-changed",
  "gpu-error",
  "worker-crashed",
];

/**
 * The chosen model and its engine. A model is `{ name, url }` or `{ name, files }`, and may carry
 * the `fetch` policy that the user picked.
 */
export class Session {
  model = signal(null);
  phase = signal("idle"); // "idle" | "loading" | "paused" | "ready" | "failed"
  progress = signal(null);
  delay = signal(null); // what the engine is waiting for, in words
  error = signal(null);
  engine = signal(null);
  defaultGpuMemory = signal(null); // the engine's, once Python has started
  gpuMemory = computed(() => this.#settings.gpuMemory.value ?? this.defaultGpuMemory.value);
  onNotCached = () => {}; // is given a model that `reopen` would have had to download afresh
  #isPaused = false;
  #loadOptions; // of the latest load
  #budgetInForce = null; // the setting that the engine last took
  #loading = new AbortController();
  #released = Promise.resolve();
  #api;
  #settings;

  constructor(api, settings) {
    this.#api = api;
    this.#settings = settings;
  }

  /** What `model` needs under the current settings, from its header alone. */
  inspect(model, options) {
    return this.#call("inspect", model, options);
  }

  /** Names the model that the first message will start. Downloads nothing. */
  propose(model) {
    this.model.value ??= model;
  }

  /** For a model that the user has agreed to download. */
  start(model = this.model.value) {
    this.#isPaused = false;
    return this.#load(model);
  }

  /** Goes on with what is on disk, but begins no new download, and ends no pause. */
  reopen(model = this.model.value) {
    return this.#load(model, { requireCached: true, backgroundDownload: !this.#isPaused });
  }

  /** The engine, once there is one. Asking for it starts the model, or its paused download. */
  async ready(abortSignal) {
    await whenSet(this.model, abortSignal);
    if (!["loading", "ready"].includes(this.phase.value)) this.start();
    const engine = await whenSet(this.engine, abortSignal);
    // A model that is fetched in order cannot answer until all of it has arrived.
    if (!engine.info.onDemand) await this.resume();
    return engine;
  }

  /** What has arrived stays on disk, so a load that is cut off goes on from there. */
  pause() {
    this.#isPaused = true;
    this.#remember(null);
    return this.engine.value ? this.engine.value.pauseDownload() : this.#release("paused");
  }

  resume() {
    this.#isPaused = false;
    this.#remember(this.model.value);
    return this.engine.value ? this.engine.value.resumeDownload() : this.start();
  }

  close() {
    this.#remember(null);
    this.model.value = null;
    return this.#release("idle");
  }

  /** For a cached model that is about to be deleted: neither this visit nor the next uses it. */
  async forget({ id, url }) {
    if (this.#settings.lastModel.value?.url === url) this.#remember(null);
    if (this.engine.value?.info.id === id || this.model.value?.url === url) await this.close();
  }

  recoverFrom(error) {
    if (CURED_BY_REOPENING.includes(error.code) && this.engine.value) this.reopen();
  }

  /** Null gives the default back. */
  async setGpuMemory(bytes) {
    const { gpuMemory } = this.#settings;
    gpuMemory.value = bytes;
    const engine = this.engine.value;
    if (!engine) return this.#restart();
    try {
      await engine.setGpuMemory(
        this.gpuMemory.value ?? (await (await this.#api).defaultGpuMemory()),
      );
      this.#budgetInForce = bytes;
    } catch (error) {
      if (error.code === "unloaded") return; // the next engine has it from the settings
      if (gpuMemory.value === bytes) gpuMemory.value = this.#budgetInForce; // else a later one waits
      throw error;
    }
  }

  setContextLength(tokens) {
    this.#settings.contextLength.value = tokens;
    this.#restart();
  }

  /** The shortest usual context for which `isEnough(tokens)`, if the model has one that fits. */
  async longerContext(isEnough) {
    const { contextLength, maxContextLength } = this.engine.value.info;
    let tokens = contextLength;
    while (!isEnough(tokens) && tokens < maxContextLength) {
      tokens = Math.min(2 * tokens, maxContextLength);
    }
    if (!isEnough(tokens) || tokens === contextLength) return null;
    const { fits } = await this.inspect(this.model.value, { contextLength: tokens });
    return fits ? tokens : null;
  }

  async #load(model, options) {
    const released = this.#release("loading");
    const { signal } = this.#loading;
    this.model.value = model;
    this.#loadOptions = options;
    this.#budgetInForce = this.#settings.gpuMemory.value;
    if (!this.#isPaused) this.#remember(model);
    const onProgress = (progress) => {
      if (!signal.aborted) this.#notice(progress);
    };
    try {
      await released;
      signal.throwIfAborted();
      const listeners = { signal, onProgress };
      const engine = await this.#call("load", model, {
        fetch: model.fetch,
        ...options,
        ...listeners,
      });
      if (this.#isPaused) await engine.pauseDownload();
      if (signal.aborted) return await engine.unload();
      batch(() => {
        this.engine.value = engine;
        this.phase.value = "ready";
      });
    } catch (error) {
      if (signal.aborted) return;
      if (error.code === "not-cached") {
        this.close();
        return this.onNotCached(model);
      }
      this.#remember(null);
      this.error.value = error;
      this.phase.value = "failed";
    }
  }

  async #call(method, { url, files }, options) {
    const webmoe = await this.#api;
    const { contextLength, gpuMemory } = this.#settings;
    const attempt = (limits) => webmoe[method](url ?? files, { ...chosen(limits), ...options });
    return attempt({ contextLength, gpuMemory }).catch((error) => {
      // The context that was chosen for one model may be more than the next can have.
      if (error.code === "bad-option" && contextLength.value) return attempt({ gpuMemory });
      throw error;
    });
  }

  /** The next visit starts this model, and goes on with its download, without being asked. */
  #remember(model) {
    this.#settings.lastModel.value = model?.url ? model : null;
  }

  #notice(progress) {
    const shown = this.progress.value;
    if (progress.phase === "waiting") {
      this.delay.value = progress.message;
      return;
    }
    // Weights go to the GPU as they arrive. Of the two, the download is what there is to wait for.
    if (progress.phase === "weights" && shown?.state === "running") return;
    if (progress.loaded !== shown?.loaded) this.delay.value = null;
    this.progress.value = progress;
  }

  #restart() {
    if (this.phase.value === "ready") this.reopen();
    else if (["loading", "failed"].includes(this.phase.value)) {
      this.#load(this.model.value, this.#loadOptions);
    }
  }

  #release(nextPhase) {
    const engine = this.engine.value;
    this.#loading.abort();
    this.#loading = new AbortController();
    batch(() => {
      this.engine.value = null;
      this.error.value = null;
      this.delay.value = null;
      this.phase.value = nextPhase;
      if (nextPhase !== "paused") this.progress.value = null;
    });
    // An engine that fails to unload has nothing left to give back.
    this.#released = Promise.allSettled([this.#released, engine?.unload()]);
    return this.#released;
  }
}
