import { formatBytes, formatCount } from "../format.js";

const MAX_PDF_BYTES = 100e6;
const MAX_CHARACTERS = 2e6; // more than any context holds
const MAX_TEXT_BYTES = 4 * MAX_CHARACTERS;
const BYTE_ORDER_MARKS = { "255,254": "utf-16le", "254,255": "utf-16be" };

/** `{ name, text }` of a text or PDF file. Throws an error that says why it cannot be used. */
export async function readAttachment(file) {
  const isPdf = file.type === "application/pdf" || /\.pdf$/i.test(file.name);
  const maxBytes = isPdf ? MAX_PDF_BYTES : MAX_TEXT_BYTES;
  if (file.size > maxBytes) {
    throw new Error(`${file.name} is larger than ${formatBytes(maxBytes)}. Attach a part of it.`);
  }
  const text = await (isPdf ? readPdf(file) : readText(file));
  if (text.length > MAX_CHARACTERS) {
    const limit = formatCount(MAX_CHARACTERS);
    throw new Error(`${file.name} has more than ${limit} characters. Attach a part of it.`);
  }
  return { name: file.name, text };
}

async function readPdf(file) {
  const { pdfText } = await import("./pdf-text.js");
  const text = await pdfText(file, MAX_CHARACTERS).catch((error) => {
    const cause =
      error.name === "PasswordException"
        ? "is locked with a password. Attach an unlocked copy."
        : `could not be read as a PDF: ${error.message}`;
    throw new Error(`${file.name} ${cause}`);
  });
  if (text.trim()) return text;
  throw new Error(
    `${file.name} has no text in it: it is probably a scan. Run text recognition (OCR) on it first.`,
  );
}

async function readText(file) {
  const buffer = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} could not be read. Is it a folder?`);
  });
  const text = decode(new Uint8Array(buffer));
  if (text === null || text.includes("\0")) {
    throw new Error(`${file.name} is neither a PDF nor UTF-8 text. Save it as one of those.`);
  }
  if (!text.trim()) throw new Error(`${file.name} is empty.`);
  return text;
}

/** Null unless `bytes` are UTF-8, or UTF-16 with the byte order mark that Windows puts on it. */
function decode(bytes) {
  const encoding = BYTE_ORDER_MARKS[bytes.subarray(0, 2).join()] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}
