/** Steps over GGUF strings in a Python bytearray. Returns [position, strings left]. */
export function skipStrings(bytearray, position, count) {
  const buffer = bytearray.getBuffer("dataview");
  const view = buffer.data;
  let at = position;
  let left = count;
  for (; left > 0 && at + 8 <= view.byteLength; left--) {
    at += 8 + view.getUint32(at, true) + view.getUint32(at + 4, true) * 2 ** 32;
  }
  buffer.release();
  return [at, left];
}
