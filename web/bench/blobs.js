// A model as whole GGUF files, for wllama, which cannot join pieces.

/** `parts` is what `inspect` gives for `source`. */
export function asBlobs(parts, source) {
  const picked = (name) => source.find((file) => file.name === name);
  const read = typeof source === "string" ? download : picked;
  return Array.fromAsync(parts, async (pieces) => new Blob(await Array.fromAsync(pieces, read)));
}

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`Its host answered ${response.status}.`);
  return response.blob();
}
