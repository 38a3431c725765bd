import { batch, computed, signal } from "@preact/signals";
import { storedSignal } from "../store/stored-signal.js";
import { shortestPrompt, TooLongError } from "./prompt.js";
import { readAttachment } from "./read-attachment.js";

/** The message being typed, with its attachments. The text survives a reload. */
export class Draft {
  text = storedSignal("sessionStorage", "draft", "");
  attachments = signal([]); // { name, text }
  reading = signal([]); // the Files that are not attachments yet
  problem = signal(null); // an Error: why a file was refused, or why this cannot be sent
  isEmpty = computed(() => !this.text.value.trim() && this.attachments.value.length === 0);
  #session;
  #settings;

  constructor(session, settings) {
    this.#session = session;
    this.#settings = settings;
  }

  async attach(files) {
    this.problem.value = null;
    this.reading.value = [...this.reading.value, ...files];
    for (const file of files) {
      try {
        const attachment = await readAttachment(file);
        this.attachments.value = [...this.attachments.value, attachment];
      } catch (error) {
        this.problem.value = error;
      }
      this.reading.value = this.reading.value.filter((other) => other !== file);
    }
  }

  detach(attachment) {
    this.problem.value = null;
    this.attachments.value = this.attachments.value.filter((other) => other !== attachment);
  }

  /** Whether the draft fits after `path`. With no model loaded, that shows only once it is. */
  async check(path) {
    const engine = this.#session.engine.value;
    const question = { role: "user", ...this.#contents() };
    const systemPrompt = this.#settings.systemPrompt.value;
    try {
      if (engine) await shortestPrompt(engine, systemPrompt, [...path, question]);
      if (this.problem.value instanceof TooLongError) this.problem.value = null;
      return true;
    } catch (error) {
      // Anything else will fail the answer too, which reports it and keeps the message.
      if (!(error instanceof TooLongError)) return true;
      if (question.attachments === this.attachments.value) this.problem.value = error;
      return false;
    }
  }

  /** Empties the draft and returns what it held. */
  take() {
    const contents = this.#contents();
    batch(() => {
      this.text.value = "";
      this.attachments.value = [];
      this.problem.value = null;
    });
    return contents;
  }

  #contents() {
    return { content: this.text.value.trimEnd(), attachments: this.attachments.value };
  }
}
