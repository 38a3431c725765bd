// Reads the user's own files in place.

const PIECE_BYTES = 2 ** 23;
const PARALLEL_READS = 8;

/** `copies` is flat: the index of a blob, an offset in it, a size, and an offset in `target`. */
export async function readBlobs(blobs, copies, target) {
  function* pieces() {
    for (let i = 0; i < copies.length; i += 4) {
      const [blob, start, size, at] = copies.slice(i, i + 4);
      for (let done = 0; done < size; done += PIECE_BYTES) {
        const end = Math.min(done + PIECE_BYTES, size);
        yield [blobs[blob].slice(start + done, start + end), at + done];
      }
    }
  }
  const queue = pieces();
  async function drain() {
    for (const [piece, at] of queue) {
      new Uint8Array(target).set(new Uint8Array(await piece.arrayBuffer()), at);
    }
  }
  // Every read has to end before the caller may reuse `target`.
  const outcomes = await Promise.allSettled(Array.from({ length: PARALLEL_READS }, drain));
  const failure = outcomes.find(({ status }) => status === "rejected");
  if (failure) throw failure.reason;
}
