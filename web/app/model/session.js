import { batch, computed, signal } from "@preact/signals";
import { chosen } from "../store/settings.js";
import { whenSet } from "../timing.js";

const CURED_BY_LOADING_AGAIN = ["device-lost", "worker-crashed"];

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

  async start(model = this.model.value) {
    const released = this.#release("loading");
    const { signal } = this.#loading;
    this.model.value = model;
    this.#remember(model);
    const onProgress = (progress) => {
      if (!signal.aborted) this.#notice(progress);
    };
    try {
      await released;
      signal.throwIfAborted();
      const engine = await this.#call("load", model, { fetch: model.fetch, signal, onProgress });
      if (signal.aborted) return await engine.unload();
      batch(() => {
        this.engine.value = engine;
        this.phase.value = "ready";
      });
    } catch (error) {
      if (signal.aborted) return;
      this.#remember(null);
      this.error.value = error;
      this.phase.value = "failed";
    }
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
    this.#remember(null);
    return this.engine.value ? this.engine.value.pauseDownload() : this.#release("paused");
  }

  resume() {
    this.#remember(this.model.value);
    return this.engine.value ? this.engine.value.resumeDownload() : this.start();
  }

  close() {
    this.#remember(null);
    this.model.value = null;
    return this.#release("idle");
  }

  /** Loads the model again from the disk cache if the browser took its GPU or its worker. */
  recoverFrom(error) {
    if (CURED_BY_LOADING_AGAIN.includes(error.code) && this.engine.value) this.start();
  }

  /** Null gives the default back, which only a new load can work out. */
  async setGpuMemory(bytes) {
    const { gpuMemory } = this.#settings;
    const before = gpuMemory.value;
    gpuMemory.value = bytes;
    if (bytes === null || !this.engine.value) return this.#restart();
    await this.engine.value.setGpuMemory(bytes).catch((error) => {
      gpuMemory.value = before;
      throw error;
    });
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
    if (["loading", "ready", "failed"].includes(this.phase.value)) this.start();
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
