import { batch, computed, signal } from "@preact/signals";
import { CATALOGUE } from "./catalogue.js";
import { nameOfAddress, nameOfFile } from "./names.js";

/** Choosing a model. Only its header is read until the user has seen what it takes. */
export class Picker {
  isOpen = signal(false);
  bundled = signal(null); // the model that comes with this site
  suggested = signal(new URLSearchParams(location.search).get("model")); // named by a link
  candidate = signal(null); // { model, info?, error? }: neither while its header is being read
  typedAddress = signal(""); // kept, so that a typing error can be mended
  offers = computed(() => this.#listOffers());
  #checking = new AbortController();
  #session;
  #storage;

  constructor(session, storage) {
    this.#session = session;
    this.#storage = storage;
    session.onNotCached = (model) => this.consider(model, { isRepeat: true });
  }

  /** Takes the model that site.json names. */
  offerBundled({ name, url, sizeBytes }) {
    const twin = CATALOGUE.find(({ otherNames }) => otherNames?.test(name));
    const file = { sizeBytes, url: new URL(url, document.baseURI).href };
    this.bundled.value = { name, about: "Comes with this site.", ...twin, ...file };
  }

  open() {
    this.isOpen.value = true;
  }

  close() {
    this.back();
    this.isOpen.value = false;
  }

  back() {
    this.#checking.abort();
    this.candidate.value = null;
  }

  /** `address` is a URL or a Hugging Face name. */
  considerAddress(address) {
    return this.consider({ name: nameOfAddress(address.trim()), url: address.trim() });
  }

  /** `files` are one GGUF file, or all the parts of a split one. */
  considerFiles(files) {
    return this.consider({ name: nameOfFile(files[0].name), files });
  }

  /** `isRepeat` if the user has had this model before, and does not expect a download. */
  async consider(model, { isRepeat } = {}) {
    this.#checking.abort();
    this.#checking = new AbortController();
    const { signal } = this.#checking;
    this.candidate.value = { model };
    this.open();
    try {
      const info = await this.#session.inspect(model, { signal });
      if (signal.aborted) return;
      const needsDownload = model.url && info.cachedBytes < info.sizeBytes;
      // The bundled model's row has shown its size, and no other host is involved.
      if (info.fits && (!needsDownload || model === this.bundled.value)) this.accept(model);
      else this.candidate.value = { model, info, isRepeat };
    } catch (error) {
      if (!signal.aborted) this.candidate.value = { model, error };
    }
  }

  accept(model) {
    batch(() => {
      this.close();
      this.dismissSuggestion();
      this.#session.start(model);
    });
  }

  dismissSuggestion() {
    if (this.suggested.value === null) return;
    this.suggested.value = null;
    history.replaceState(null, "", location.pathname + location.hash);
  }

  /** The bundled model, then any that the user has added, then the catalogue. */
  #listOffers() {
    const bundled = this.bundled.value ? [this.bundled.value] : [];
    const hosted = CATALOGUE.filter(({ name }) => name !== bundled[0]?.name);
    const listed = new Set([...bundled, ...hosted].map(({ url }) => url));
    const added = this.#storage.models.value
      .filter(({ url }) => url && !listed.has(url))
      .map(({ name, url, sizeBytes }) => ({ name, url, sizeBytes, about: "Added by you." }));
    return [...bundled, ...added, ...hosted];
  }
}
