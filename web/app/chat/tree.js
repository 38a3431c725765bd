// A chat is a tree of messages. An edit, a new try or a second tab adds a branch; none is lost.

export class MessageTree {
  #byId = new Map();
  #children;

  constructor(messages) {
    for (const message of messages) this.#byId.set(message.id, message);
    const oldestFirst = messages.toSorted((a, b) => a.createdAt - b.createdAt);
    this.#children = Map.groupBy(oldestFirst, (message) => message.parentId);
  }

  /** The versions of one turn, oldest first. A null parent gives those of the first turn. */
  children(parentId) {
    return this.#children.get(parentId) ?? [];
  }

  /** All that follows a message, parents before their children. */
  descendants(id) {
    const found = [...this.children(id)];
    for (const message of found) found.push(...this.children(message.id));
    return found;
  }

  /** From the first turn down to `id`. */
  pathTo(id) {
    const path = [];
    for (let at = this.#byId.get(id); at; at = this.#byId.get(at.parentId)) path.push(at);
    return path.reverse();
  }

  /** The most recent branch that runs through `id`, or through any message if `id` is null. */
  latestPathThrough(id) {
    const leaves = this.descendants(id).filter((message) => !this.#children.has(message.id));
    const latest = leaves.sort((a, b) => a.createdAt - b.createdAt).at(-1);
    return this.pathTo(latest?.id ?? id);
  }
}
