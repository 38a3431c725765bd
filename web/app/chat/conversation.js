import { batch, signal } from "@preact/signals";
import { requestSettings } from "../store/settings.js";
import { storedSignal } from "../store/stored-signal.js";
import { Reply } from "./reply.js";

/** What a person does in a chat: ask, edit, try again, stop. One answer is written at a time. */
export class Conversation {
  reply = signal(null);
  lastEnded = signal(null); // { message, error } of the latest answer that ended in this tab
  // The database cannot finish a write while the page closes. This can.
  #interrupted = storedSignal("sessionStorage", "interruptedAnswer", null);
  #chats;
  #session;
  #settings;

  constructor(chats, session, settings) {
    this.#chats = chats;
    this.#session = session;
    this.#settings = settings;
    chats.onDelete = (chatId) => {
      if (this.reply.value?.chatId === chatId) this.stop();
    };
  }

  /** Saves the last words of an answer that a reload cut off, and is ready to do so again. */
  start() {
    if (this.#interrupted.value) this.#chats.update(this.#interrupted.value);
    this.#interrupted.value = null;
    addEventListener("pagehide", () => {
      this.#interrupted.value = this.#end(this.reply.value, "unfinished");
    });
  }

  send({ content, attachments }) {
    this.#ask({ parentId: this.#chats.path.value.at(-1)?.id ?? null, content, attachments });
  }

  edit({ parentId }, { content, attachments }) {
    this.#ask({ parentId, content, attachments });
  }

  regenerate(answer) {
    this.#answer(answer.parentId);
  }

  stop() {
    this.#end(this.reply.value, "stopped");
  }

  #ask(question) {
    this.#answer(this.#chats.add({ ...question, role: "user" }).id);
  }

  async #answer(parentId) {
    this.stop();
    const path = this.#chats.tree.value.pathTo(parentId);
    const blank = { parentId, role: "assistant", content: "", reasoning: "", status: "unfinished" };
    const reply = new Reply(this.#chats.add(blank), (message) => this.#chats.save(message));
    this.reply.value = reply;
    try {
      const engine = await this.#session.ready(reply.signal);
      const systemPrompt = this.#settings.systemPrompt.value;
      const request = requestSettings(this.#settings, engine.info);
      this.#end(reply, await reply.write(engine, { systemPrompt, path, request }));
    } catch (error) {
      if (reply.signal.aborted) return;
      // The model is unloaded only when the user changes it, or its settings.
      if (error.code === "unloaded") this.stop();
      else this.#end(reply, "failed", error);
      this.#session.recoverFrom(error);
    }
  }

  #end(reply, status, error) {
    if (!reply || reply !== this.reply.value) return null;
    const message = reply.end({ status, ...(error && { error: error.message }) });
    batch(() => {
      this.#chats.update(message);
      this.reply.value = null;
      this.lastEnded.value = { message, error };
    });
    return message;
  }
}
