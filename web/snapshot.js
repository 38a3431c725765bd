// Pyodide's memory snapshot as the site stores it: without the half that is zeros. Its layout,
// which is built into the worker, has Pyodide's `preamble` and says where each run of bytes belongs.

const PAGE_BYTES = 16384;

export function packSnapshot(snapshot) {
  const heapStart = new Uint32Array(snapshot.buffer, snapshot.byteOffset, 2)[1];
  const heap = snapshot.subarray(heapStart);
  const runs = [];
  for (let offset = 0; offset < heap.length; offset += PAGE_BYTES) {
    if (!heap.subarray(offset, offset + PAGE_BYTES).some(Boolean)) continue;
    const last = runs.at(-1);
    if (last && last[0] + last[1] === offset) last[1] += PAGE_BYTES;
    else runs.push([offset, PAGE_BYTES]);
  }
  const preamble = [...snapshot.subarray(0, heapStart)];
  const layout = { preamble, heapBytes: heap.length, runs };
  return { layout, pieces: runs.map(([offset, length]) => heap.subarray(offset, offset + length)) };
}

export function unpackSnapshot({ heapBytes, runs }, bytes, heap) {
  let read = 0;
  let written = 0;
  for (const [offset, length] of runs) {
    heap.fill(0, written, offset);
    heap.set(new Uint8Array(bytes, read, length), offset);
    read += length;
    written = offset + length;
  }
  heap.fill(0, written, heapBytes);
}
