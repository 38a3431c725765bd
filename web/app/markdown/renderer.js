import { copyText } from "../clipboard.js";
import { createParser } from "./parser.js";
import { MarkdownView } from "./view.js";

// Highlighting takes time in proportion to the code, and a growing block is redone at each redraw.
const MAX_HIGHLIGHTED_CHARACTERS = { growing: 2_000, complete: 20_000 };

/** Makes the DOM of Markdown blocks. Highlighting and maths load when first needed. */
export class Renderer {
  parser = createParser();
  #highlighting;
  #maths;

  createView(container) {
    return new MarkdownView(container, this);
  }

  render(block, { growing }) {
    const fragment = this.parser.toDom(block);
    for (const link of fragment.querySelectorAll("a[href]")) {
      Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
    }
    for (const table of fragment.querySelectorAll("table")) table.tabIndex = 0;
    for (const code of fragment.querySelectorAll("pre > code")) {
      const language = /^language-(\S+)/.exec(code.className)?.[1];
      code.className = "";
      frame(code, language);
      const limit = MAX_HIGHLIGHTED_CHARACTERS[growing ? "growing" : "complete"];
      if (language && code.textContent.length <= limit) this.#highlight(code, language);
    }
    for (const formula of fragment.querySelectorAll(".math")) this.#typeset(formula);
    return [...fragment.children];
  }

  async #highlight(code, language) {
    this.#highlighting ??= import("./highlight.js");
    (await this.#highlighting).highlight(code, language);
  }

  async #typeset(formula) {
    this.#maths ??= import("./maths.js");
    (await this.#maths).typeset(formula);
  }
}

/** Puts a code block under a bar with its language and a Copy button. */
function frame(code, language = "text") {
  const pre = code.parentElement;
  const copy = element("button", { type: "button", textContent: "Copy code" });
  const showCopied = (copied) => copy.replaceChildren(copied ? "Copied" : "Copy code");
  copy.onclick = () => copyText(code.textContent, showCopied);
  const bar = element("div", { className: "code-bar" });
  bar.append(element("span", { textContent: language }), copy);
  const block = element("div", { className: "code-block" });
  pre.tabIndex = 0;
  pre.replaceWith(block);
  block.append(bar, pre);
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}
