import { batch, signal } from "@preact/signals";
import { chosen } from "../store/settings.js";
import { Reply } from "./reply.js";

/** What a person does in a chat: ask, edit, try again, stop. One answer is written at a time. */
export class Conversation {
  reply = signal(null);
  lastEnded = signal(null); // { message, error } of the latest answer that ended in this tab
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

  send({ content, attachments }) {
    this.#ask({ parentId: this.#chats.path.value.at(-1)?.id ?? null, content, attachments });
  }

  edit({ parentId, attachments }, content) {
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
      const request = chosen({
        ...this.#settings.request,
        ...(engine.info.supportsReasoning && { reasoning_effort: this.#settings.reasoningEffort }),
      });
      this.#end(reply, await reply.write(engine, { systemPrompt, path, request }));
    } catch (error) {
      if (reply.signal.aborted) return;
      this.#end(reply, "failed", error);
      this.#session.recoverFrom(error);
    }
  }

  #end(reply, status, error) {
    if (!reply || reply !== this.reply.value) return;
    const message = reply.end({ status, ...(error && { error: error.message }) });
    batch(() => {
      this.#chats.update(message);
      this.reply.value = null;
      this.lastEnded.value = { message, error };
    });
  }
}
