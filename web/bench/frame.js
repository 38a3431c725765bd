// An engine runs in a frame of its own: a new frame is a new page load, and removing one ends its
// workers even if they hang.

const RUNNERS = {
  webmoe: () => import("./webmoe-runner.js"),
  wllama: () => import("./wllama-runner.js"),
};

globalThis.importRunner = (engine) => RUNNERS[engine]();
