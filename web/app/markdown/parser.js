// Markdown to safe DOM. Raw HTML stays text and images become links, so nothing that a model
// writes can run or cause a request. The sanitizer then allows only what Markdown itself makes.

import DOMPurify from "dompurify";
import { Marked } from "marked";

const ALLOWED = Object.freeze({
  ALLOWED_TAGS: (
    "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre span strong " +
    "table tbody td th thead tr ul"
  ).split(" "),
  ALLOWED_ATTR: ["align", "class", "href", "start"],
  ALLOWED_URI_REGEXP: /^(https?|mailto):/i,
  ADD_URI_SAFE_ATTR: ["align", "start"],
  ALLOW_DATA_ATTR: false,
  RETURN_DOM_FRAGMENT: true,
});

const DISPLAY_MATH = /^ {0,3}(?:\$\$([^$]+)\$\$|\\\[([\s\S]{1,4000}?)\\\])[ \t]*(?:\n|$)/;
const DISPLAY_MATH_IN_LINE = /^(?:\$\$([^$]+)\$\$|\\\[([\s\S]{1,4000}?)\\\])/;
// A single dollar opens maths only if it hugs the formula, so "$5 and $10" stays money.
const INLINE_MATH = /^(?:\\\((.{1,1000}?)\\\)|\$(?!\s)([^$`\n]*[^$`\s\\])\$(?!\d))/;

export function createParser() {
  const marked = new Marked({
    breaks: true,
    // Link definitions stay text too: they would vanish, and change pieces that are already drawn.
    tokenizer: { html: () => undefined, tag: () => undefined, def: () => undefined },
    renderer: {
      image: ({ href, text }) => `<a href="${escapeHtml(href)}">${escapeHtml(text || href)}</a>`,
      checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    },
    extensions: [
      mathExtension("block", DISPLAY_MATH, /\n {0,3}(\$\$|\\\[)/, "math display"),
      mathExtension("inline", INLINE_MATH, /\$|\\\(/, "math"),
      mathExtension("inline", DISPLAY_MATH_IN_LINE, /\$\$|\\\[/, "math display"),
    ],
  });
  return {
    blocks(text) {
      try {
        return marked.lexer(text);
      } catch {
        // A model that repeats "> " for ever overflows the lexer's stack.
        return [{ type: "paragraph", raw: text, tokens: [{ type: "text", raw: text, text }] }];
      }
    },
    toDom: (block) => DOMPurify.sanitize(marked.parser([block]), ALLOWED),
  };
}

function mathExtension(level, pattern, opening, className) {
  const name = `${level} ${className}`;
  return {
    name,
    level,
    start: (source) => opening.exec(source)?.index,
    tokenizer(source) {
      const match = pattern.exec(source);
      return match ? { type: name, raw: match[0], tex: match[1] ?? match[2] } : undefined;
    },
    renderer: ({ tex }) => `<span class="${className}">${escapeHtml(tex)}</span>`,
  };
}

function escapeHtml(text) {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
