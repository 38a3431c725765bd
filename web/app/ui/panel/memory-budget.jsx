import { formatBytes, GIGABYTE } from "../../format.js";
import { useApp } from "../context.js";
import { Select } from "../parts/fields.jsx";

const BUDGETS = [0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64].map((n) => n * GIGABYTE);

export function MemoryBudget({ onChanged }) {
  const { monitor, notices, session, settings } = useApp();
  const chosen = settings.gpuMemory.value;
  const inForce = chosen === null && monitor.stats.value?.gpu.budgetBytes;
  const change = async (bytes) => {
    await session.setGpuMemory(bytes).catch((error) => notices.report(error));
    await monitor.refresh();
    onChanged?.();
  };
  return (
    <Select
      label="Memory budget"
      options={[
        [null, inForce ? `Auto (${formatBytes(inForce)})` : "Auto"],
        ...BUDGETS.map((bytes) => [bytes, formatBytes(bytes)]),
      ]}
      value={chosen}
      onChange={change}
    />
  );
}
