// Reads the user's own files in place. `copies` is flat: the index of a blob, an offset, a size.

/** Each read of a blob is a costly trip to another process, so the slices make one blob. */
function joined(blobs, copies) {
  const slices = [];
  for (let i = 0; i < copies.length; i += 3) {
    const [blob, start, size] = copies.slice(i, i + 3);
    const last = slices.at(-1);
    if (last?.blob === blob && last.end === start) last.end += size;
    else slices.push({ blob, start, end: start + size });
  }
  return new Blob(slices.map(({ blob, start, end }) => blobs[blob].slice(start, end)));
}

/** For a reader. A byte stream is faster, but uses `buffer` up: this returns its successor. */
export async function streamBlobs(blobs, copies, buffer) {
  if (!globalThis.ReadableStreamBYOBReader) return joined(blobs, copies).arrayBuffer();
  const blob = joined(blobs, copies);
  const reader = blob.stream().getReader({ mode: "byob" });
  let room = new Uint8Array(buffer, 0, blob.size);
  while (room.length > 0) {
    const left = room.length;
    const { done, value } = await reader.read(room);
    if (done) return undefined;
    room = new Uint8Array(value.buffer, value.byteOffset + value.length, left - value.length);
  }
  return room.buffer;
}

/** A model's files, as a source for tape/conveyor.js. */
export class Blobs {
  bytesRead = 0;
  #blobs;
  #readers;

  constructor(blobs, readers) {
    this.#blobs = blobs;
    this.#readers = readers;
  }

  async readSlowly(copies, target) {
    const bytes = await joined(this.#blobs, copies).arrayBuffer();
    new Uint8Array(target).set(new Uint8Array(bytes));
    this.bytesRead += bytes.byteLength;
  }

  /** As `Readers.read`. */
  readAhead(copies, size) {
    return this.#readers.read(copies, size, () => {
      this.bytesRead += size;
    });
  }

  close() {
    return this.#readers.close();
  }
}
