// Cuts the pieces of an upload into batches, each of which fills a staging buffer.

const FIELDS = 5;
const SMALL_BYTES = 2 ** 20;
const RAMP = 8; // a larger batch needs this many times its bytes before it and after it

/**
 * `table` has five numbers for each piece: part, offset, size, an index into `kinds`, and first
 * chunk. `sizes` are those of the staging buffers, from small to large. Cuts fall between rows.
 */
export function cutBatches(table, kinds, sizes, maxPieces) {
  const total = table.reduce((sum, size, i) => (i % FIELDS === 2 ? sum + size : sum), 0);
  const batches = [];
  let [batch, room, done] = [undefined, 0, 0];
  for (let i = 0; i < table.length; i += FIELDS) {
    let [offset, left, chunk] = [table[i + 1], table[i + 2], table[i + 4]];
    const [part, kind] = [table[i], kinds[table[i + 3]]];
    while (left > 0) {
      if (room < kind.rowBytes || batch.pieces.length === maxPieces) {
        room = Math.max(batchBytes(done, total - done, sizes), kind.rowBytes);
        batch = { pieces: [], copies: [], size: 0 };
        batches.push(batch);
      }
      const rows = Math.floor(Math.min(left, room) / kind.rowBytes);
      const size = rows * kind.rowBytes;
      batch.pieces.push({ at: batch.size, kind, chunk, rows });
      batch.copies.push(part, offset, size);
      batch.size += size;
      batch.stagingSize = sizes.find((each) => each >= batch.size);
      [offset, left, room, done] = [offset + size, left - size, room - size, done + size];
      chunk += rows * kind.rowChunks;
    }
  }
  markSubmissions(batches, total, sizes.at(-1));
  return batches;
}

/** A submission costs nearly as much as a small batch, but the last should leave little to do. */
function markSubmissions(batches, total, mostBytes) {
  let [waiting, left] = [0, total];
  for (const batch of batches) {
    [waiting, left] = [waiting + batch.size, left - batch.size];
    batch.submits = waiting >= Math.min(mostBytes, 2 * left);
    if (batch.submits) waiting = 0;
  }
}

/** A small batch stays in the processor's cache, and is soon on its way. A large one reads faster. */
function batchBytes(done, left, sizes) {
  const wished = Math.max(Math.min(done, left) / RAMP, SMALL_BYTES);
  return sizes.findLast((size) => size <= wished);
}
