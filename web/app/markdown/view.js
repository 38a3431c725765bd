// Keeps an element in step with Markdown that grows at its end. Only the last piece can still
// change, so only that is parsed again: a redraw costs the same however long the answer is.

import { firstPiece, PIECE_CHARACTERS } from "./pieces.js";

const TASK_MILLISECONDS = 8;
const REST_PER_WORK = 4; // after a slow redraw, leave the page this much longer in peace

export class MarkdownView {
  #container;
  #renderer;
  #settledLength = 0; // of the text whose pieces are final
  #reopening; // set if the last cut was inside a block
  #cutBlock = null; // that block's element
  #open = []; // { raw, nodes } for each block of the last piece
  #restUntil = 0;
  #timer;

  constructor(container, renderer) {
    this.#container = container;
    this.#renderer = renderer;
  }

  update(text, streaming) {
    clearTimeout(this.#timer);
    const startedAt = performance.now();
    const later = (delay) => {
      this.#timer = setTimeout(() => this.update(text, streaming), delay);
    };
    if (streaming && startedAt < this.#restUntil) return later(this.#restUntil - startedAt);
    if (!this.#draw(text.replace(/\r\n?/g, "\n"), startedAt + TASK_MILLISECONDS)) later(0);
    const now = performance.now();
    this.#restUntil = now + REST_PER_WORK * (now - startedAt);
  }

  /** Returns whether all of `text` was drawn by `deadline`. */
  #draw(text, deadline) {
    for (;;) {
      const reopening = this.#reopening ?? "";
      const source = reopening + text.slice(this.#settledLength);
      const piece = firstPiece(source, this.#renderer.parser.blocks);
      this.#show(source.slice(0, piece?.length));
      if (!piece) return true;
      this.#settledLength += piece.length - reopening.length;
      this.#reopening = piece.reopening;
      this.#cutBlock = piece.reopening === undefined ? null : this.#container.lastElementChild;
      this.#open = [];
      const isFarBehind = text.length - this.#settledLength > PIECE_CHARACTERS;
      if (isFarBehind && performance.now() > deadline) return false;
    }
  }

  /** Blocks that have not changed keep their nodes, and so a selection in them. */
  #show(source) {
    const blocks = this.#renderer.parser.blocks(source);
    const firstChanged = this.#open.findIndex(({ raw }, index) => raw !== blocks[index]?.raw);
    const outdated = firstChanged < 0 ? [] : this.#open.splice(firstChanged);
    for (const node of outdated.flatMap(({ nodes }) => nodes)) node.remove();
    for (const block of blocks.slice(this.#open.length)) {
      const elements = this.#renderer.render(block);
      const goesOn = this.#cutBlock && this.#open.length === 0;
      const nodes = goesOn ? [...partsHolder(elements[0]).childNodes] : elements;
      (goesOn ? partsHolder(this.#cutBlock) : this.#container).append(...nodes);
      this.#open.push({ raw: block.raw, nodes });
    }
  }
}

/** What holds a block's lines, rows or items. */
function partsHolder(element) {
  return element.querySelector(":scope > :is(pre, tbody)") ?? element;
}
