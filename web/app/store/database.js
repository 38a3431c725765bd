// Saved chats, in IndexedDB. Each message is its own record and only its author rewrites it, so
// two tabs can add to one chat without undoing each other.

import { openDB, unwrap } from "idb";

const VERSION = 1;
const STORES = ["chats", "messages"];

export class ChatDatabase {
  #opening;

  #open() {
    this.#opening ??= openDB("webmoe-chats", VERSION, {
      upgrade(database) {
        database.createObjectStore("chats", { keyPath: "id" });
        database.createObjectStore("messages", { keyPath: ["chatId", "id"] });
      },
      blocking: (_version, _newVersion, event) => event.target.close(),
    });
    return this.#opening;
  }

  /** Runs `work(chats, messages)` as one transaction: all of it happens, or none. */
  async #write(work) {
    const transaction = (await this.#open()).transaction(STORES, "readwrite");
    const stores = STORES.map((name) => transaction.objectStore(name));
    const [result] = await Promise.all([work(...stores), transaction.done]);
    return result;
  }

  async chats() {
    const chats = await (await this.#open()).getAll("chats");
    return chats.sort((a, b) => b.updatedAt - a.updatedAt);
  }

  async messages(chatId) {
    return (await this.#open()).getAll("messages", messagesOf(chatId));
  }

  addChat(chat) {
    return this.#write((chats) => chats.add(chat));
  }

  /** Does nothing if the chat has been deleted meanwhile. */
  putMessage(message) {
    return this.#write(async (chats, messages) => {
      const chat = await chats.get(message.chatId);
      if (!chat) return;
      const updatedAt = Math.max(chat.updatedAt, message.createdAt);
      await Promise.all([chats.put({ ...chat, updatedAt }), messages.put(message)]);
    });
  }

  rename(chatId, title) {
    return this.#write(async (chats) => {
      const chat = await chats.get(chatId);
      if (chat) await chats.put({ ...chat, title });
    });
  }

  delete(chatId) {
    return this.#write((chats, messages) =>
      Promise.all([chats.delete(chatId), messages.delete(messagesOf(chatId))]),
    );
  }

  /** Adds the chats, messages and text that are not here yet. Returns how many chats gained any. */
  merge(archivedChats) {
    return this.#write(async (chats, messages) => {
      const chatsHere = byId(await chats.getAll());
      let changed = 0;
      for (const { messages: archived, ...chat } of archivedChats) {
        const known = chatsHere.has(chat.id) ? await messages.getAll(messagesOf(chat.id)) : [];
        const added = news(archived, known);
        if (added.length === 0) continue;
        const { title, updatedAt } = chatsHere.get(chat.id) ?? chat;
        // Not awaited one by one, which is far slower. A failure still fails the transaction.
        unwrap(chats).put({ ...chat, title, updatedAt: Math.max(updatedAt, chat.updatedAt) });
        for (const message of added) unwrap(messages).put({ ...message, chatId: chat.id });
        changed += 1;
      }
      return changed;
    });
  }
}

/** Those of `messages` that `known` lacks, or holds only the unfinished start of. */
export function news(messages, known) {
  const earlier = byId(known);
  return messages.filter((each) => !earlier.has(each.id) || continues(each, earlier.get(each.id)));
}

function continues(later, earlier) {
  if (earlier.status !== "unfinished") return false;
  const [text, start] = [later, earlier].map(({ reasoning = "", content }) => reasoning + content);
  return text.startsWith(start) && (text !== start || later.status !== earlier.status);
}

function byId(records) {
  return new Map(records.map((record) => [record.id, record]));
}

// Arrays sort after strings, so this spans every [chatId, id].
function messagesOf(chatId) {
  return IDBKeyRange.bound([chatId], [chatId, []]);
}
