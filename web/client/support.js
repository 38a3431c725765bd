// Whether this browser can run webmoe, and what to do in it if not.

const CHROMIUM_PROGRAMS = {
  linux: { chrome: "chromium", edge: "microsoft-edge" },
  mac: { chrome: 'open -a "Google Chrome" --args', edge: 'open -a "Microsoft Edge" --args' },
  windows: { chrome: "start chrome", edge: "start msedge" },
};

export async function checkSupport() {
  if (!globalThis.navigator || !globalThis.Worker) {
    return refusal("no-webgpu", "webmoe runs in a browser. Call it there, not on the server.");
  }
  if (!isSecureContext) {
    const message =
      "Browsers offer WebGPU only to secure pages. Open this one over https, or as localhost.";
    return refusal("insecure-context", message);
  }
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) {
    const cause = navigator.gpu
      ? "This browser has WebGPU, but it is turned off or found no GPU that it trusts."
      : "This browser has no WebGPU, which webmoe needs.";
    const { advice, command } = wayOut(navigator.userAgent);
    return refusal(navigator.gpu ? "no-adapter" : "no-webgpu", `${cause} ${advice}`, command);
  }
  const { vendor, architecture, description, isFallbackAdapter } = adapter.info;
  const name = description || `${vendor} ${architecture}`.trim() || "unnamed GPU";
  return { ok: true, gpu: { name, software: Boolean(isFallbackAdapter) } };
}

function refusal(code, message, command) {
  return { ok: false, code, message, ...(command && { command }) };
}

function wayOut(userAgent) {
  const has = (pattern) => pattern.test(userAgent);
  if (has(/iPhone|iPad/)) return { advice: "Update to iOS or iPadOS 26, or later." };
  if (has(/Android/)) return { advice: "Use a current Chrome, on Android 12 or later." };

  const system = has(/Windows/) ? "windows" : has(/Mac OS/) ? "mac" : "linux";
  const command = startCommand(system, has(/Edg\//) ? "edge" : "chrome");
  if (has(/Firefox\//)) {
    const advice =
      "Update Firefox, and set dom.webgpu.enabled to true in about:config. Or start Chrome with " +
      "this command.";
    return { advice, command };
  }
  if (!has(/Chrom(e|ium)\//)) {
    return { advice: "Update to Safari 26 or later, or start Chrome with this command.", command };
  }
  const advice =
    "Update the browser and turn on graphics acceleration in its settings. If that does not " +
    "help, quit it and start it with this command.";
  return { advice, command };
}

function startCommand(system, browser) {
  const flags = `--enable-unsafe-webgpu${system === "linux" ? " --enable-features=Vulkan" : ""}`;
  // The path is anyone's to choose, and this line is pasted into a shell.
  const path = location.pathname.replace(/[^\w/.~%-]/g, (character) => {
    return `%${character.charCodeAt(0).toString(16)}`;
  });
  return `${CHROMIUM_PROGRAMS[system][browser]} ${flags} "${location.origin}${path}"`;
}
