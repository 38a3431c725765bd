/**
 * Steps over GGUF strings in a Python bytearray, and writes the eight bytes of `mark` over the
 * length of each. Returns [position, strings left].
 */
export function skipStrings(bytearray, position, count, mark) {
  const buffer = bytearray.getBuffer("dataview");
  const view = buffer.data;
  const [low, high] = new Uint32Array(mark.buffer);
  let at = position;
  let left = count;
  for (; left > 0 && at + 8 <= view.byteLength; left--) {
    const length = view.getUint32(at, true) + view.getUint32(at + 4, true) * 2 ** 32;
    view.setUint32(at, low, true);
    view.setUint32(at + 4, high, true);
    at += 8 + length;
  }
  buffer.release();
  return [at, left];
}
