// Cuts the pieces of an upload into batches, each of which fills a staging buffer.

const FIELDS = 5;
const SMALL_BYTES = 2 ** 20;

/**
 * `table` has five numbers for each piece: part, offset, size, an index into `kinds`, and first
 * chunk. `sizes` are those of the staging buffers, from small to large. Cuts fall between rows.
 */
export function cutBatches(table, kinds, sizes, maxPieces) {
  const total = table.reduce((sum, size, i) => (i % FIELDS === 2 ? sum + size : sum), 0);
  const batches = [];
  let [batch, room, done] = [undefined, 0, 0];
  for (let i = 0; i < table.length; i += FIELDS) {
    let [part, offset, left, index, chunk] = table.slice(i, i + FIELDS);
    const kind = kinds[index];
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
  return batches;
}

/** Large batches cost less. But nothing overlaps the first one's read, or the last one's copy. */
function batchBytes(done, left, sizes) {
  const wished = Math.max(Math.min(1.1 * done, left / 2), SMALL_BYTES);
  return sizes.findLast((size) => size <= wished);
}
