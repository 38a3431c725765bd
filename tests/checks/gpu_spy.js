// Watches this worker's use of WebGPU, and injects faults. Evaluates to its own state.
(() => {
  const spy = {
    devices: [],
    liveBytes: 0,
    peakBytes: 0,
    submissions: 0,
    errorChecks: 0,
    failedAllocations: 0,
    spoilDispatch: false,
  };
  const held = new Map(); // buffer -> device
  const scopes = new WeakMap();
  const originals = [];

  function wrap({ prototype }, name, replacement) {
    const original = prototype[name];
    originals.push([prototype, name, original]);
    prototype[name] = function (...given) {
      return replacement((...passed) => original.apply(this, passed), this, ...given);
    };
  }

  function release(buffer) {
    if (held.delete(buffer)) spy.liveBytes -= buffer.size;
  }

  wrap(GPUAdapter, "requestDevice", async (call, _, descriptor) => {
    spy.devices.push(await call(descriptor));
    return spy.devices.at(-1);
  });
  wrap(GPUDevice, "createBuffer", (call, device, descriptor) => {
    const buffer = call(descriptor);
    held.set(buffer, device);
    spy.liveBytes += buffer.size;
    spy.peakBytes = Math.max(spy.peakBytes, spy.liveBytes);
    return buffer;
  });
  wrap(GPUBuffer, "destroy", (call, buffer) => {
    release(buffer);
    call();
  });
  wrap(GPUDevice, "destroy", (call, device) => {
    for (const [buffer, owner] of held) if (owner === device) release(buffer);
    call();
  });
  wrap(GPUDevice, "pushErrorScope", (call, device, filter) => {
    scopes.set(device, filter);
    call(filter);
  });
  wrap(GPUDevice, "popErrorScope", (call, device) => {
    const [outcome, filter] = [call(), scopes.get(device)];
    scopes.delete(device);
    spy.errorChecks++;
    if (filter !== "out-of-memory" || !spy.failedAllocations) return outcome;
    spy.failedAllocations--;
    return outcome.then(() => new GPUOutOfMemoryError("injected"));
  });
  wrap(GPUQueue, "submit", (call, _, commands) => {
    spy.submissions++;
    call(commands);
  });
  wrap(GPUComputePassEncoder, "dispatchWorkgroups", (call, _, x, y, z) => {
    call(spy.spoilDispatch ? 2 ** 32 - 1 : x, y, z);
    spy.spoilDispatch = false;
  });

  spy.hideGpu = (adapterOnly) => {
    const value = adapterOnly ? { requestAdapter: async () => null } : undefined;
    Object.defineProperty(navigator, "gpu", { value, configurable: true });
  };
  spy.leave = () => {
    delete navigator.gpu;
    for (const [prototype, name, original] of originals) prototype[name] = original;
  };
  return spy;
})();
