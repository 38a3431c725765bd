import { batch, computed, signal } from "@preact/signals";
import { chosen } from "../store/settings.js";
import { whenSet } from "../timing.js";

// The engine's default, so that the catalogue need not wait for Python to say what fits.
const USUAL_GPU_MEMORY = Math.min(4, (navigator.deviceMemory ?? 8) / 2) * 2 ** 30;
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
  gpuMemory = computed(() => this.#settings.gpuMemory.value ?? USUAL_GPU_MEMORY);
  #loading = new AbortController();
  #released = Promise.resolve();
  #api;
  #settings;

  constructor(api, settings) {
    this.#api = api;
    this.#settings = settings;
  }

  /** The options that decide how much memory a model takes. */
  get limits() {
    const { contextLength, gpuMemory } = this.#settings;
    return chosen({ contextLength, gpuMemory });
  }

  /** Names the model that the first message will start. Downloads nothing. */
  propose(model) {
    this.model.value ??= model;
  }

  async start(model = this.model.value) {
    const released = this.#release("loading");
    const { signal } = this.#loading;
    this.model.value = model;
    this.#settings.lastModel.value = model.url ? model : null;
    const onProgress = (progress) => {
      if (!signal.aborted) this.#notice(progress);
    };
    try {
      const [webmoe] = await Promise.all([this.#api, released]);
      signal.throwIfAborted();
      const options = { ...this.limits, fetch: model.fetch, signal, onProgress };
      const engine = await webmoe.load(sourceOf(model), options);
      if (signal.aborted) return await engine.unload();
      batch(() => {
        this.engine.value = engine;
        this.phase.value = "ready";
      });
    } catch (error) {
      if (signal.aborted) return;
      this.#settings.lastModel.value = null;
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
    if (!engine.info.onDemand) await engine.resumeDownload();
    return engine;
  }

  /** What has arrived stays on disk, so a load that is cut off goes on from there. */
  pause() {
    return this.engine.value ? this.engine.value.pauseDownload() : this.#release("paused");
  }

  resume() {
    return this.engine.value ? this.engine.value.resumeDownload() : this.start();
  }

  close() {
    this.#settings.lastModel.value = null;
    this.model.value = null;
    return this.#release("idle");
  }

  /** Loads the model again from the disk cache if the browser took its GPU or its worker. */
  recoverFrom(error) {
    if (CURED_BY_LOADING_AGAIN.includes(error.code) && this.engine.value) this.start();
  }

  /** Null gives the default back, which only a new load can work out. */
  async setGpuMemory(bytes) {
    if (bytes !== null) await this.engine.value?.setGpuMemory(bytes);
    this.#settings.gpuMemory.value = bytes;
    if (bytes === null || this.phase.value !== "ready") this.#restart();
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
    const options = { ...this.limits, contextLength: tokens };
    const { fits } = await (await this.#api).inspect(sourceOf(this.model.value), options);
    return fits ? tokens : null;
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

export function sourceOf(model) {
  return model.url ?? model.files;
}
