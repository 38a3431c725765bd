import katex from "katex";

/** Replaces an element's TeX with the formula. TeX that KaTeX cannot read stays as it is. */
export function typeset(element) {
  const tex = element.textContent;
  const displayMode = element.classList.contains("display");
  try {
    katex.render(tex, element, { displayMode, trust: false, strict: false, maxSize: 20 });
    // KaTeX sizes a few symbols by a style attribute, which the page's policy does not apply.
    for (const symbol of element.querySelectorAll("svg[style]")) {
      symbol.style.cssText = symbol.getAttribute("style");
    }
  } catch {
    element.textContent = tex;
  }
}
