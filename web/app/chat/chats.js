import { batch, computed, signal } from "@preact/signals";
import { news } from "../store/database.js";
import { MessageTree } from "./tree.js";

const TITLE_CHARACTERS = 60;

/** The list of saved chats and the one that is open, in step with the address and other tabs. */
export class Chats {
  list = signal([]);
  openId = signal(null);
  #messages = signal([]);
  #anchorId = signal(null); // the shown branch runs through this message
  tree = computed(() => new MessageTree(this.#messages.value));
  path = computed(() => this.tree.value.latestPathThrough(this.#anchorId.value));
  onDelete = () => {};
  #otherTabs = new BroadcastChannel("webmoe-chats");
  #database;
  #notices;

  constructor(database, notices) {
    this.#database = database;
    this.#notices = notices;
  }

  async start() {
    const followAddress = () => this.#show(new URLSearchParams(location.hash.slice(1)).get("chat"));
    addEventListener("popstate", followAddress);
    this.#otherTabs.onmessage = ({ data }) => this.#catchUp(data);
    await Promise.all([followAddress(), this.#reloadList()]).catch((error) => this.#warn(error));
  }

  /** Null opens a new, empty chat. */
  open(chatId) {
    if (chatId === this.openId.value) return;
    setAddress(chatId);
    this.#show(chatId);
  }

  showBranch(messageId) {
    this.#anchorId.value = messageId;
  }

  /** Adds a message to the open chat, which is made if it is new, and shows its branch. */
  add(fields) {
    const createdAt = Date.now();
    if (this.openId.value === null) this.#create(titleFor(fields), createdAt);
    const message = { ...fields, id: crypto.randomUUID(), chatId: this.openId.value, createdAt };
    batch(() => {
      this.update(message);
      this.showBranch(message.id);
    });
    return message;
  }

  update(message) {
    if (message.chatId === this.openId.value) this.#merge([message]);
    this.save(message).then(() => this.#reloadList());
  }

  /** Stores a message without redrawing anything. */
  async save(message) {
    await this.#database.putMessage(message).catch((error) => this.#warn(error));
    this.#otherTabs.postMessage({ message });
  }

  async rename(chatId, title) {
    await this.#database.rename(chatId, title);
    await this.#announce({});
  }

  async delete(chatId) {
    await this.#database.delete(chatId);
    await this.#announce({ deletedId: chatId });
  }

  /** The ids of those `chats` that hold `query` in their title, messages or attachments' names. */
  async search(chats, query) {
    const matches = (text) => text.toLowerCase().includes(query.toLowerCase());
    const mentions = ({ content, attachments = [] }) =>
      matches(content) || attachments.some(({ name }) => matches(name));
    const found = new Set();
    for (const { id, title } of chats) {
      if (matches(title) || (await this.#database.messages(id)).some(mentions)) found.add(id);
    }
    return found;
  }

  async export(chats) {
    const { writeArchive } = await import("../store/archive.js");
    const withMessages = async (chat) => {
      const tree = new MessageTree(await this.#database.messages(chat.id));
      return { ...chat, messages: tree.descendants(null) };
    };
    return writeArchive(await Promise.all(chats.map(withMessages)));
  }

  /** Returns how many chats were new, or gained messages. */
  async import(file) {
    const { readArchive } = await import("../store/archive.js");
    const changed = await this.#database.merge(await readArchive(file));
    await this.#announce({ imported: true });
    return changed;
  }

  #create(title, createdAt) {
    const chat = { id: crypto.randomUUID(), title, createdAt, updatedAt: createdAt };
    this.#database.addChat(chat).catch((error) => this.#warn(error));
    this.openId.value = chat.id;
    setAddress(chat.id);
  }

  async #show(chatId) {
    batch(() => {
      this.openId.value = chatId;
      this.#anchorId.value = null;
      this.#messages.value = [];
    });
    try {
      await this.#reloadMessages();
    } finally {
      // The address may name a deleted chat, in which nothing more would be saved.
      const isGone = chatId === this.openId.value && this.#messages.value.length === 0;
      if (isGone) this.openId.value = null;
    }
  }

  async #reloadMessages() {
    const chatId = this.openId.value;
    if (chatId === null) return;
    const stored = await this.#database.messages(chatId);
    // This tab may hold a message in a newer state than what was just read.
    if (chatId === this.openId.value) this.#merge(news(stored, this.#messages.value));
  }

  #merge(messages) {
    const all = [...this.#messages.value, ...messages];
    this.#messages.value = [...new Map(all.map((message) => [message.id, message])).values()];
  }

  async #reloadList() {
    this.list.value = await this.#database.chats().catch((error) => {
      this.#warn(error);
      return [];
    });
  }

  #announce(change) {
    this.#otherTabs.postMessage(change);
    return this.#catchUp(change);
  }

  async #catchUp({ message, deletedId, imported }) {
    this.showBranch(this.path.value.at(-1)?.id ?? null); // a new branch must not take its place
    if (message && message.chatId === this.openId.value) this.#merge([message]);
    if (deletedId) this.onDelete(deletedId);
    if (deletedId === this.openId.value) this.open(null);
    if (imported) await this.#reloadMessages();
    await this.#reloadList();
  }

  #warn(error) {
    const way = "Allow this site to store data, or free some disk space.";
    this.#notices.show(`Chats are not being saved (${error.name}). ${way}`, { tone: "error" });
  }
}

function setAddress(chatId) {
  const hash = chatId === null ? "" : `#${new URLSearchParams({ chat: chatId })}`;
  history.pushState(null, "", location.pathname + location.search + hash);
}

function titleFor({ content, attachments }) {
  const opening = content.trim().slice(0, 4 * TITLE_CHARACTERS) || attachments[0].name;
  return [...opening.replace(/\s+/g, " ")].slice(0, TITLE_CHARACTERS).join("");
}
