import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { useApp } from "../context.js";

/** By the letter that `expertMap()` gives each expert. `name` is also that of its colour. */
export const TIERS = Object.freeze({
  g: { name: "gpu", label: "On the GPU" },
  d: { name: "disk", label: "On disk" },
  r: { name: "remote", label: "Not downloaded" },
});

const ROW_PIXELS = { least: 5, most: 18 };

/** A row for each layer and a square for each expert. A canvas, for there can be ten thousand. */
export function ExpertMap({ layers, isExample }) {
  const { isDark } = useApp().view;
  const canvas = useRef();
  const pointedAt = useSignal(null);
  useEffect(() => draw(canvas.current, layers), [layers, isDark.value]);

  const experts = layers[0].tiers.length;
  const point = ({ offsetX, offsetY, target }) => {
    pointedAt.value = {
      row: Math.floor((offsetY / target.clientHeight) * layers.length),
      expert: Math.floor((offsetX / target.clientWidth) * experts),
    };
  };
  const leave = () => {
    pointedAt.value = null;
  };
  const shape = isExample ? "An example" : `${layers.length} layers × ${experts} experts`;
  return (
    <figure class="expert-map">
      <canvas
        ref={canvas}
        role="img"
        aria-label="Expert map"
        onPointerMove={point}
        onPointerLeave={leave}
      />
      <figcaption class="hint">
        {(!isExample && describe(layers, pointedAt.value)) || shape}
      </figcaption>
    </figure>
  );
}

function describe(layers, square) {
  const { layer, tiers, used } = layers[square?.row] ?? {};
  const tier = TIERS[tiers?.[square.expert]];
  if (!tier) return null;
  const usage = used.includes(square.expert) ? ", just used" : "";
  return `Layer ${layer}, expert ${square.expert}: ${tier.label}${usage}`;
}

function draw(canvas, layers) {
  const experts = layers[0].tiers.length;
  const columnPixels = canvas.clientWidth / experts;
  const rowPixels = Math.min(Math.max(columnPixels, ROW_PIXELS.least), ROW_PIXELS.most);
  canvas.style.height = `${rowPixels * layers.length}px`;
  const [width, height] = [columnPixels, rowPixels].map((side) => side * devicePixelRatio);
  Object.assign(canvas, { width: width * experts, height: height * layers.length });

  const gapFor = (side) => (side < 4 ? 0 : Math.max(1, Math.round(side / 6)));
  const size = [width, height].map((side) => Math.round(side - gapFor(side)) || 1);
  const radius = Math.min(...size) < 6 ? 0 : Math.min(...size) / 4;
  // Drawn on the CPU, so that it never waits behind the model's work or holds that up.
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const style = getComputedStyle(canvas);
  const colourOf = (name) => style.getPropertyValue(`--${name}`);
  const colours = Object.fromEntries(
    Object.entries(TIERS).map(([letter, { name }]) => [letter, colourOf(name)]),
  );
  const usedColour = colourOf("used");

  for (const [row, { tiers, used }] of layers.entries()) {
    for (let expert = 0; expert < experts; expert++) {
      context.fillStyle = used.includes(expert) ? usedColour : colours[tiers[expert]];
      context.beginPath();
      context.roundRect(Math.round(expert * width), Math.round(row * height), ...size, radius);
      context.fill();
    }
  }
}
