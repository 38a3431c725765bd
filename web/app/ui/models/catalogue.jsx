import { FolderOpen } from "lucide-preact";
import { formatBytes } from "../../format.js";
import { useApp } from "../context.js";
import { Button, FileButton } from "../parts/buttons.jsx";

/** The models on offer, and the ways to bring any other. */
export function Catalogue() {
  const { picker, support } = useApp();
  return (
    <fieldset class="catalogue" disabled={support.value?.ok === false} aria-label="Models">
      <ul class="model-list">
        {picker.offers.value.map((model) => (
          <Offer key={model.url} model={model} />
        ))}
      </ul>
      <OtherModel />
    </fieldset>
  );
}

function Offer({ model }) {
  const { picker, session, storage, support } = useApp();
  const cached = storage.find(model.url);
  const inUse = session.phase.value === "ready" && session.model.value.url === model.url;
  const gpuMemory = session.gpuMemory.value;
  const fit = support.value?.ok && gpuMemory && describeFit(model, gpuMemory);
  return (
    <ModelRow
      name={model.name}
      badge={inUse ? "In use" : model === picker.bundled.value && "Start here"}
      about={model.about}
      size={describeDownload(model, cached)}
      fit={fit}
      onClick={() => (inUse ? picker.close() : picker.consider(model))}
    />
  );
}

export function ModelRow({ name, badge, about, size, fit, onClick }) {
  return (
    <li>
      <button type="button" class="model-row" onClick={onClick}>
        <span class="model-name">
          {name} {badge && <span class="badge">{badge}</span>}
        </span>
        <span class="model-size">{size}</span>
        <span class="hint">{about}</span>
        {fit && <span class={`hint fit ${fit.tone}`}>{fit.text}</span>}
      </button>
    </li>
  );
}

function describeDownload({ sizeBytes }, cached) {
  if (!cached?.cachedBytes) return formatBytes(sizeBytes);
  if (cached.complete) return "Downloaded";
  return `${formatBytes(cached.sizeBytes - cached.cachedBytes)} to go`;
}

function describeFit({ sizeBytes, minimumGpuBytes }, gpuMemory) {
  const residentBytes = 1.06 * sizeBytes + 0.6e9; // roughly, with the context and scratch space
  if (residentBytes <= gpuMemory) return { tone: "good", text: "Fits whole" };
  if (!minimumGpuBytes) return null;
  if (minimumGpuBytes <= gpuMemory) return { tone: "good", text: "Fits, partly on disk" };
  return { tone: "poor", text: `Needs ${formatBytes(minimumGpuBytes)} of GPU memory` };
}

function OtherModel() {
  const { picker } = useApp();
  const onSubmit = (event) => {
    event.preventDefault();
    picker.considerAddress(picker.typedAddress.value);
  };
  const onInput = (event) => {
    picker.typedAddress.value = event.target.value;
  };
  return (
    <form class="other-model" onSubmit={onSubmit}>
      <input
        value={picker.typedAddress.value}
        onInput={onInput}
        required
        pattern=".*\S.*"
        aria-label="Link or Hugging Face name of a GGUF model"
        placeholder="Any other GGUF model: link or Hugging Face name"
        autocapitalize="off"
        spellcheck={false}
      />
      <Button type="submit">Add</Button>
      <FileButton icon={FolderOpen} multiple onFiles={(files) => picker.considerFiles(files)}>
        Open a file
      </FileButton>
    </form>
  );
}
