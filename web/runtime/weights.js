// The byte-moving ends of py/webmoe/weights/, which makes every decision.

export { Blobs } from "./weights/blobs.js";
export { DiskBlocks, MemoryBlocks } from "./weights/blocks.js";
export { digest } from "./weights/checksum.js";
export {
  fileHandle,
  listFolders,
  openFile,
  openHandle,
  readSealed,
  readStart,
  remove,
  writeSealed,
} from "./weights/opfs.js";
export { Readers, serveReads } from "./weights/readers.js";
export { skipStrings } from "./weights/strings.js";
export { Transfer } from "./weights/transfer.js";
