import { Trash2, X } from "lucide-preact";
import { formatBytes } from "../../format.js";
import { useApp } from "../context.js";
import { IconButton } from "../parts/buttons.jsx";
import { Facts } from "../parts/feedback.jsx";
import { Experts } from "./experts.jsx";
import { MemoryBudget } from "./memory-budget.jsx";

export function Panel() {
  const { view } = useApp();
  return (
    <>
      <div class="title-bar">
        <h2>Inside the model</h2>
        {!view.panel.isColumn.value && (
          <IconButton icon={X} label="Close" onClick={() => view.panel.closeDrawer()} />
        )}
      </div>
      <Experts />
      <Gpu />
      <Storage />
    </>
  );
}

function Gpu() {
  const { monitor, support } = useApp();
  const gpu = monitor.stats.value?.gpu ?? support.value?.gpu;
  if (!gpu) return null;
  return (
    <section>
      <h3 class="heading">GPU</h3>
      <Facts
        facts={[
          ["Name", gpu.name],
          gpu.usedBytes > 0 && ["Memory in use", formatBytes(gpu.usedBytes)],
        ]}
      />
      <MemoryBudget />
      <details class="hint">
        <summary>Not the GPU you expected?</summary>
        <p>
          The browser picks it, and on a laptop with two it often takes the slower. To change that,
          do one of these and restart the browser.
        </p>
        <p>
          <strong>Windows:</strong> in Settings › System › Display › Graphics, set the browser to
          High performance.
        </p>
        <p>
          <strong>Chrome on Windows:</strong> enable{" "}
          <code>chrome://flags/#force-high-performance-gpu</code>.
        </p>
        <p>
          <strong>Linux:</strong> enable <code>chrome://flags/#enable-vulkan</code>, and see what{" "}
          <code>chrome://gpu</code> reports.
        </p>
      </details>
    </section>
  );
}

function Storage() {
  const { storage } = useApp();
  const models = storage.models.value;
  if (models.length === 0) return null;
  const usedBytes = models.reduce((sum, { cachedBytes }) => sum + cachedBytes, 0);
  return (
    <section>
      <h3 class="heading">Storage: {formatBytes(usedBytes)} used</h3>
      <ul>
        {models.map((model) => (
          <StoredModel key={model.id} model={model} />
        ))}
      </ul>
      {storage.persistent.value === false && (
        <p class="hint">The browser may clear these if the disk runs low.</p>
      )}
    </section>
  );
}

function StoredModel({ model }) {
  const { notices, storage, view } = useApp();
  const size = formatBytes(model.cachedBytes);
  const askToDelete = () => {
    view.confirmation.value = {
      title: `Delete ${model.name}?`,
      text: `This frees ${size}. Your chats stay, and you can download the model again.`,
      action: "Delete",
      run: () => storage.delete(model).catch((error) => notices.report(error)),
    };
  };
  return (
    <li class="stored-model">
      <span class="ellipsis">{model.name}</span>
      <span class="hint">{size}</span>
      <IconButton icon={Trash2} label={`Delete ${model.name}`} onClick={askToDelete} />
    </li>
  );
}
