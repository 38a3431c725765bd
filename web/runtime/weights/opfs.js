// Files in the origin's private file system. A path is a string with slashes.

import { checksum } from "./checksum.js";
import { failure } from "./failure.js";

async function locate(path, create) {
  const names = path.split("/");
  const name = names.pop();
  let folder = await navigator.storage.getDirectory();
  for (const step of names) folder = await folder.getDirectoryHandle(step, { create });
  return [folder, name];
}

export async function fileHandle(path, create) {
  const [folder, name] = await locate(path, create);
  return folder.getFileHandle(name, { create });
}

/** Several tabs can hold the file where the browser knows the mode; elsewhere only one can. */
export function openHandle(handle) {
  return handle.createSyncAccessHandle({ mode: "readwrite-unsafe" });
}

export async function openFile(path, create) {
  return openHandle(await fileHandle(path, create));
}

/** [the file's size, its first bytes], also of a file that is open elsewhere. */
export async function readStart(path, size) {
  const start = new Uint8Array(size);
  // A snapshot cannot be read once the file is written to, so it is the second choice.
  const file = await openFile(path, false).catch(() => undefined);
  if (!file) {
    const snapshot = await (await fileHandle(path, false)).getFile();
    start.set(new Uint8Array(await snapshot.slice(0, size).arrayBuffer()));
    return [snapshot.size, start.buffer];
  }
  try {
    file.read(start, { at: 0 });
    return [file.getSize(), start.buffer];
  } finally {
    file.close();
  }
}

export async function listFolders(path) {
  const [folder] = await locate(`${path}/`, false);
  return Array.fromAsync(folder.keys());
}

export async function remove(path) {
  const [folder, name] = await locate(path, false);
  await folder.removeEntry(name, { recursive: true });
}

export function writeAll(file, bytes, at) {
  if (file.write(bytes, { at }) !== bytes.byteLength) {
    throw failure("QuotaExceededError", "The disk took only part of a write.");
  }
}

/** A sealed file is a checksum, then the content. */
export async function writeSealed(path, content) {
  const file = await openFile(path, true);
  try {
    writeAll(file, Uint32Array.of(checksum(content)), 0);
    writeAll(file, content, 4);
    file.truncate(4 + content.length);
  } finally {
    file.close();
  }
}

export async function readSealed(path) {
  const sealed = await (await (await fileHandle(path, false)).getFile()).arrayBuffer();
  const content = new Uint8Array(sealed, 4);
  if (new Uint32Array(sealed, 0, 1)[0] !== checksum(content)) {
    throw failure("DataError", `${path} does not match its checksum.`);
  }
  return content;
}
