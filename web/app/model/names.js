// What a model is called, from where it came.

const ENDING = /(-\d+-of-\d+)?\.gguf(\.part\d+of\d+)?$/i;

export function isModelFile({ name }) {
  return ENDING.test(name);
}

/** Less its ".gguf" and its number in a split model. */
export function nameOfFile(name) {
  return name.replace(ENDING, "");
}

/** Never with the query, which may hold a key. */
export function nameOfAddress(address) {
  const last = address.split(/[?#]/)[0].split("/").findLast(Boolean) ?? "";
  // Unlike decodeURIComponent, this takes a stray "%".
  const query = new URLSearchParams(`name=${last.replace(/[+&]/g, encodeURIComponent)}`);
  return nameOfFile(query.get("name"));
}
