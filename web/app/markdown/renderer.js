import { copyText } from "../clipboard.js";
import { createParser } from "./parser.js";
import { MarkdownView } from "./view.js";

const MAX_HIGHLIGHTED_CHARACTERS = 20_000;

/** Makes the DOM of Markdown blocks. */
export class Renderer {
  parser = createParser();
  #highlight = loadedOnFirstUse(async () => (await import("./highlight.js")).highlight);
  #typeset = loadedOnFirstUse(async () => (await import("./maths.js")).typeset);

  createView(container) {
    return new MarkdownView(container, this);
  }

  render(block) {
    const fragment = this.parser.toDom(block);
    for (const link of fragment.querySelectorAll("a[href]")) {
      Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
    }
    // What scrolls sideways must take the focus, or a keyboard cannot scroll it.
    for (const wide of fragment.querySelectorAll("pre, table, .display")) wide.tabIndex = 0;
    for (const code of fragment.querySelectorAll("pre > code")) {
      const language = /^language-(\S+)/.exec(code.className)?.[1];
      code.className = "";
      frame(code.parentElement, language);
      if (language && code.textContent.length <= MAX_HIGHLIGHTED_CHARACTERS) {
        this.#highlight(code, language);
      }
    }
    for (const formula of fragment.querySelectorAll(".math")) this.#typeset(formula);
    return [...fragment.children];
  }
}

/** Calls that come before the function has loaded are made later, each in a task of its own. */
function loadedOnFirstUse(load) {
  let loading;
  let loaded;
  return async (element, ...details) => {
    if (loaded) return loaded(element, ...details);
    loading ??= load();
    loaded = await loading;
    setTimeout(() => element.isConnected && loaded(element, ...details));
  };
}

/** Puts a code block under a bar with its language and a Copy button. */
function frame(pre, language = "text") {
  const copy = element("button", { type: "button", textContent: "Copy code" });
  const showCopied = (copied) => copy.replaceChildren(copied ? "Copied" : "Copy code");
  copy.onclick = () => copyText(pre.textContent, showCopied);
  const bar = element("div", { className: "code-bar" });
  bar.append(element("span", { textContent: language }), copy);
  const block = element("div", { className: "code-block" });
  pre.replaceWith(block);
  block.append(bar, pre);
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}
