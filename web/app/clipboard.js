const COPIED_MILLISECONDS = 1500;

/** Calls `showCopied(true)` once the text is on the clipboard, and with false a moment later. */
export async function copyText(text, showCopied) {
  await navigator.clipboard.writeText(text);
  showCopied(true);
  setTimeout(showCopied, COPIED_MILLISECONDS, false);
}
