// The byte-moving ends of py/webmoe/weights/, which makes every decision.

export { readBlobs } from "./weights/blobs.js";
export { DiskBlocks, MemoryBlocks } from "./weights/blocks.js";
export { digest } from "./weights/checksum.js";
export {
  listFolders,
  openFile,
  readSealed,
  readStart,
  remove,
  writeSealed,
} from "./weights/opfs.js";
export { skipStrings } from "./weights/strings.js";
export { Transfer } from "./weights/transfer.js";
