// Keeps an element in step with Markdown that grows at its end. Only the last blocks can still
// change, so only they are parsed again: a redraw costs the same however long the answer is.

const OPEN_BLOCKS = 3; // a list, a blank line and the start of what may be its next item
const REST_PER_WORK = 4; // after a slow redraw, leave the page this much longer in peace

export class MarkdownView {
  #container;
  #renderer;
  #settledText = "";
  #open = []; // { raw, growing, elements } of the blocks after #settledText
  #hasDefinitions = false;
  #restUntil = 0;
  #timer;

  constructor(container, renderer) {
    this.#container = container;
    this.#renderer = renderer;
  }

  update(text, streaming) {
    clearTimeout(this.#timer);
    const startedAt = performance.now();
    if (streaming && startedAt < this.#restUntil) {
      this.#timer = setTimeout(() => this.update(text, true), this.#restUntil - startedAt);
      return;
    }
    this.#draw(text.replace(/\r\n?/g, "\n"), streaming);
    const now = performance.now();
    this.#restUntil = now + REST_PER_WORK * (now - startedAt);
  }

  #draw(text, streaming) {
    // A link's definition can change blocks that came long before it.
    if (!text.startsWith(this.#settledText) || (this.#hasDefinitions && !streaming)) this.#clear();
    const blocks = this.#renderer.parser.blocks(text.slice(this.#settledText.length));
    this.#hasDefinitions ||= blocks.some(({ type }) => type === "def");

    const isGrowing = (index) => streaming && index === blocks.length - 1;
    const firstChanged = this.#open.findIndex(
      ({ raw, growing }, index) => raw !== blocks[index]?.raw || growing !== isGrowing(index),
    );
    const outdated = firstChanged < 0 ? [] : this.#open.splice(firstChanged);
    for (const element of outdated.flatMap(({ elements }) => elements)) element.remove();
    for (let index = this.#open.length; index < blocks.length; index++) {
      const growing = isGrowing(index);
      const elements = this.#renderer.render(blocks[index], { growing });
      this.#container.append(...elements);
      this.#open.push({ raw: blocks[index].raw, growing, elements });
    }
    this.#settle(text);
  }

  #settle(text) {
    const stillOpen = this.#open.slice(-OPEN_BLOCKS);
    const openText = stillOpen.map(({ raw }) => raw).join("");
    if (!text.endsWith(openText)) return; // the lexer tidied the source; try at the next redraw
    this.#settledText = text.slice(0, text.length - openText.length);
    this.#open = stillOpen;
  }

  #clear() {
    this.#container.replaceChildren();
    this.#settledText = "";
    this.#open = [];
  }
}
