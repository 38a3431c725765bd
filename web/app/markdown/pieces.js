// Cuts Markdown into pieces that can be drawn one at a time. A cut depends only on the text just
// around it, so a piece is final however the answer goes on.

export const PIECE_CHARACTERS = 3000;
const PARAGRAPH_CHARACTERS = 8000; // a longer one is drawn as several

// Where to cut code, best first. Each piece is highlighted alone, so the cut avoids strings.
const CODE_BREAKS = [/^.*\S *\n(?=\n+\S)/s, /^.*\S *\n(?=\n+ *\S)/s, /^.*\S *\n(?=\s*\S)/s];
const PARAGRAPH_BREAKS = [/^.*\n(?=.)/s, /^.*[.!?。]\s/s, /^.* /s, /^.*[^\ud800-\udbff]/s];

/**
 * The `length` of the first piece, or null if all of `source` is one. After a cut inside a list,
 * table or code block, `reopening` is the Markdown that must stand before the rest of it.
 */
export function firstPiece(source, lex) {
  for (let size = PIECE_CHARACTERS; size < source.length; size *= 2) {
    const start = source.slice(0, size);
    const lines = start.slice(0, start.lastIndexOf("\n") + 1) || start;
    const blocks = lex(lines).filter(({ type }) => type !== "space");
    const piece = blocks.length > 1 ? before(blocks.at(-1), lines) : inside(blocks[0], lines);
    if (piece?.length > 0) return piece;
  }
  return null;
}

function before(token, lines) {
  return { length: lines.lastIndexOf(token.raw.trimEnd()) };
}

function inside(block, lines) {
  if (block?.type === "list" && block.items.length > 1) {
    return { ...before(block.items.at(-1), lines), reopening: "" };
  }
  if (block?.type === "table" && block.rows.length > 1) {
    const length = lines.trimEnd().lastIndexOf("\n") + 1;
    return { length, reopening: firstLines(block, 2) };
  }
  if (block?.type === "code" && block.codeBlockStyle !== "indented") {
    const reopening = firstLines(block, 1);
    const codeStart = lines.indexOf(reopening) + reopening.length;
    const length = lastBreak(lines.slice(codeStart), CODE_BREAKS);
    return length && { length: codeStart + length, reopening };
  }
  if (block?.type === "paragraph" && lines.length > PARAGRAPH_CHARACTERS) {
    return { length: lastBreak(lines, PARAGRAPH_BREAKS) };
  }
  return null;
}

function firstLines(block, count) {
  return `${block.raw.split("\n", count).join("\n")}\n`;
}

function lastBreak(text, patterns) {
  return patterns.map((pattern) => pattern.exec(text)?.[0].length).find(Boolean);
}
