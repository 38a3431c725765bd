// webmoe needs a dedicated worker: only there can it read its disk cache fast enough.
const worker = new Worker("worker.js", { type: "module" });
worker.onmessage = ({ data }) => {
  document.querySelector("output").textContent = data;
};
