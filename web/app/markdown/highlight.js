import hljs from "highlight.js/lib/common";

export function highlight(code, language) {
  if (!hljs.getLanguage(language)) return;
  // highlight.js escapes the text and adds only its own spans.
  code.innerHTML = hljs.highlight(code.textContent, { language, ignoreIllegals: true }).value;
}
