// A result as text, for the terminal and for the view's Copy button.

const number = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 }).format;
const megabytes = (bytes) => `${number(bytes / 1e6)} MB`;
const DETAILS = {
  promptTokens: (count) => `prompt ${count}`,
  tokens: (count) => `decoded ${count}`,
  hitRate: (rate) => `hit rate ${(100 * rate).toFixed(1)}%`,
  misses: (count) => `${count} misses`,
  roundTrips: (count) => `${count} round trips`,
  loadMilliseconds: (time) => `load() ${number(time)} ms`,
  gpu: (name) => `GPU ${name}`,
  gpuBytes: (bytes) => `${megabytes(bytes)} on it`,
  slotsPerLayer: (count) => `${count} slots a layer`,
  heapBytes: (bytes) => `heap ${megabytes(bytes)}`,
  samples: (values) => `runs ${values.map(number).join(" ")}`,
};

/** `earlier` are the results so far: the other engine's best is compared with this one. */
export function summarize(result, earlier) {
  const { error, tables, value, unit } = result;
  if (error) return { headline: "FAILED", details: error };
  if (tables) return { headline: "", details: tablesText(tables) };
  const details = Object.entries(DETAILS)
    .filter(([name]) => result[name] != null)
    .map(([name, word]) => word(result[name]));
  const headline = `${number(value)} ${unit}${comparison(result, earlier)}`;
  return { headline, details: details.join(", ") };
}

export function describe(result, earlier) {
  const { headline, details } = summarize(result, earlier);
  const title = [result.model, result.run, result.measure].filter(Boolean).join("  ");
  return result.tables ? `${title}:\n${details}` : `${title}: ${headline} (${details})`;
}

function comparison(result, earlier) {
  const isRival = ({ model, measure, engine, value }) =>
    model === result.model && measure === result.measure && engine !== result.engine && value;
  const speed = ({ value, unit }) => (unit === "ms" ? 1 / value : value);
  const rival = earlier.filter(isRival).sort((a, b) => speed(b) - speed(a))[0];
  if (!rival || result.measure === "load") return "";
  const [ours, theirs] = result.engine === "webmoe" ? [result, rival] : [rival, result];
  return `, webmoe at ${(speed(ours) / speed(theirs)).toFixed(2)}x wllama's speed`;
}

function tablesText(tables) {
  if (Array.isArray(tables)) return rowsText(tables);
  return Object.entries(tables)
    .map(([name, item]) => `  ${name}:${Array.isArray(item) ? `\n${rowsText(item)}` : cell(item)}`)
    .join("\n");
}

function rowsText(rows) {
  const names = Object.keys(rows[0] ?? {});
  const lines = [names, ...rows.map((row) => names.map((name) => cell(row[name])))];
  const widths = names.map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  const padded = (line) => line.map((text, column) => text.padStart(widths[column] + 2)).join("");
  return lines.map(padded).join("\n");
}

function cell(value) {
  if (typeof value === "number") return ` ${number(value)}`;
  return ` ${typeof value === "string" ? value : JSON.stringify(value)}`;
}
