import { useSignal, useSignalEffect } from "@preact/signals";
import { formatBytes, formatCount, formatMeasure } from "../../format.js";
import { poll } from "../../timing.js";
import { useApp } from "../context.js";
import { Facts } from "../parts/feedback.jsx";
import { ExpertMap, TIERS } from "./expert-map.jsx";

const POLL_MILLISECONDS = { answering: 150, idle: 1000 };

// What the map looks like in use, for a visitor who has no model yet.
const EXAMPLE = [
  ["gdggrdggdrgdgrdg", [2, 10]],
  ["dggdggrdgdrggdgd", [4, 14]],
  ["ggdrgdggrgddgdrg", [0, 7]],
  ["rdgggddgdggrdggd", [3, 9]],
  ["gdrdggdgrdggdgdg", [5, 15]],
  ["dgggdrggddgrggrd", [1, 12]],
  ["grdgdggdggdgrdgg", [6, 11]],
  ["ggddgrdggrgdgdgr", [8, 14]],
].map(([tiers, used], layer) => ({ layer, tiers, used }));

export function Experts() {
  const { monitor, session } = useApp();
  const info = session.engine.value?.info;
  if (info && !info.experts) {
    return <p class="hint">This model has no experts: all of it works on every word.</p>;
  }
  return (
    <section>
      <p class="hint">
        Each square is an <em>expert</em>, one small part of the model. A word needs only{" "}
        {info ? `${info.expertsUsed} of the ${info.experts}` : "a few"} in each row, so the others
        can wait on disk.
      </p>
      <Picture />
      {monitor.stats.value && <Traffic stats={monitor.stats.value} />}
    </section>
  );
}

function Picture() {
  const liveLayers = useLiveLayers();
  const layers = liveLayers ?? EXAMPLE;
  const all = layers.map(({ tiers }) => tiers).join("");
  const legend = [
    ["used", "Just used", layers.reduce((sum, { used }) => sum + used.length, 0)],
    ...Object.entries(TIERS).map(([letter, { name, label }]) => {
      return [name, label, all.split(letter).length - 1];
    }),
  ];
  return (
    <>
      <ExpertMap layers={layers} isExample={!liveLayers} />
      <ul class="legend" aria-label="Experts, by where they are">
        {legend.map(([name, label, count]) => (
          <li key={name}>
            <span class={`swatch ${name}`} />
            {label} {liveLayers && <span class="hint">{formatCount(count)}</span>}
          </li>
        ))}
      </ul>
    </>
  );
}

function useLiveLayers() {
  const { conversation, session } = useApp();
  const latest = useSignal(null);
  useSignalEffect(() => {
    const engine = session.engine.value;
    if (!engine) return undefined;
    const onMap = ({ layers }) => {
      latest.value = { engine, layers };
    };
    const pace = conversation.reply.value ? "answering" : "idle";
    return poll(() => engine.expertMap(), onMap, POLL_MILLISECONDS[pace]);
  });
  return latest.value?.engine === session.engine.value ? latest.value.layers : null;
}

function Traffic({ stats: { experts, bytesFetched } }) {
  const lookups = experts.hits + experts.misses;
  const hitRate = lookups ? `${formatMeasure((100 * experts.hits) / lookups)}%` : "–";
  return (
    <Facts
      facts={[
        [<span title="How often a needed expert was already on the GPU">Hit rate</span>, hitRate],
        ["Fetched", formatBytes(bytesFetched)],
      ]}
    />
  );
}
