/** The `fsInit` hook that puts `files`, a promise of `{ path: text }`, in site-packages. */
export function installFiles(files) {
  return async (fileSystem, { sitePackages }) => {
    const encoder = new TextEncoder(); // given a string, Emscripten encodes it in a slow loop
    for (const [name, text] of Object.entries(await files)) {
      const path = `${sitePackages}/${name}`;
      fileSystem.mkdirTree(path.slice(0, path.lastIndexOf("/")));
      fileSystem.writeFile(path, encoder.encode(text));
    }
  };
}
