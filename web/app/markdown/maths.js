import katex from "katex";

/** Replaces an element's TeX with the formula. TeX that KaTeX cannot read stays as it is. */
export function typeset(element) {
  const tex = element.textContent;
  const displayMode = element.classList.contains("display");
  try {
    katex.render(tex, element, { displayMode, trust: false, strict: false, maxSize: 20 });
  } catch {
    element.textContent = tex;
  }
}
