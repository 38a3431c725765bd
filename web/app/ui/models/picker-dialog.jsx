import { useSignal } from "@preact/signals";
import { counted, formatBytes } from "../../format.js";
import { useApp } from "../context.js";
import { MemoryBudget } from "../panel/memory-budget.jsx";
import { Button } from "../parts/buttons.jsx";
import { Dialog } from "../parts/dialog.jsx";
import { Callout, Facts, Working } from "../parts/feedback.jsx";
import { Catalogue, ModelRow } from "./catalogue.jsx";
import { Suggestion } from "./suggestion.jsx";

export const ON_DEMAND_CAVEAT =
  "On demand, parts are fetched as your text calls for them, which can tell the host something about it.";
const FETCH_POLICIES = [
  [
    "in-order",
    "Download all of it first",
    "The most private: the host learns nothing of your chat.",
  ],
  ["on-demand", "Start sooner", ON_DEMAND_CAVEAT],
];

export function PickerDialog() {
  const { conversation, picker, session } = useApp();
  const candidate = picker.candidate.value;
  const isAwaited = conversation.reply.value && !session.model.value;
  const title = candidate?.model.name ?? `Choose a model${isAwaited ? " to answer you" : ""}`;
  // Each step is a new dialog, so that it gets the focus and a screen reader says its title.
  return (
    <Dialog key={title} title={title} onClose={() => picker.close()}>
      {!candidate && <Suggestion />}
      {candidate ? <Candidate {...candidate} /> : <Catalogue />}
    </Dialog>
  );
}

function Candidate({ error, ...candidate }) {
  if (candidate.info) return <Offer {...candidate} />;
  return (
    <>
      {error ? <Refusal error={error} /> : <Working>Finding out what this model needs…</Working>}
      <Footer />
    </>
  );
}

function Refusal({ error }) {
  const { picker } = useApp();
  if (!error.choices?.length) {
    return (
      <Callout tone="error" title="This model cannot be used">
        {error.message}
      </Callout>
    );
  }
  return (
    <>
      <p>There are several files here. Larger ones answer a little better, and more slowly.</p>
      <ul class="model-list">
        {error.choices.map(({ name, url, sizeBytes }) => (
          <ModelRow
            key={url}
            name={name}
            size={sizeBytes ? formatBytes(sizeBytes) : ""}
            onClick={() => picker.considerAddress(url)}
          />
        ))}
      </ul>
    </>
  );
}

function Offer({ model, info, isRepeat }) {
  const { picker } = useApp();
  const policy = useSignal("in-order");
  const toFetch = model.url ? info.sizeBytes - info.cachedBytes : 0;
  const hasChoice = toFetch > 0 && info.experts > 0 && !info.onDemand;
  const accept = () => picker.accept(hasChoice ? { ...model, fetch: policy.value } : model);
  return (
    <>
      {isRepeat && (
        <p>
          It must be downloaded again: its host has a new version, or the browser has not kept it.
        </p>
      )}
      <Facts
        facts={[
          toFetch > 0 && ["Download", `${formatBytes(toFetch)}${fromHost(model.url)}`],
          ["GPU memory", describeMemory(info)],
          ["Context", counted(info.contextLength, "token")],
        ]}
      />
      {!info.fits && (
        <Callout tone="error" title="It does not fit">
          Raise the memory budget if your GPU has that much, shorten the context in Settings, or
          choose a smaller model.
          <MemoryBudget onChanged={() => picker.consider(model)} />
        </Callout>
      )}
      {info.fits && hasChoice && <FetchPolicy policy={policy} />}
      <Footer>
        <Button tone="primary" disabled={!info.fits} onClick={accept}>
          {toFetch > 0 ? `Download ${formatBytes(toFetch)}` : "Start"}
        </Button>
      </Footer>
    </>
  );
}

function FetchPolicy({ policy }) {
  const choose = (event) => {
    policy.value = event.target.value;
  };
  return (
    <fieldset class="choices" aria-label="How to download">
      {FETCH_POLICIES.map(([value, label, hint]) => (
        <label key={value}>
          <input
            type="radio"
            name="fetch"
            value={value}
            checked={value === policy.value}
            onChange={choose}
          />
          <span>{label}</span>
          <span class="hint">{hint}</span>
        </label>
      ))}
    </fieldset>
  );
}

function Footer({ children }) {
  const { picker } = useApp();
  return (
    <div class="row end">
      <Button onClick={() => picker.back()}>Back</Button>
      {children}
    </div>
  );
}

function describeMemory({ fits, minimumGpuBytes, residentGpuBytes, budgetBytes }) {
  const budget = formatBytes(budgetBytes);
  if (!fits) return `Needs ${formatBytes(minimumGpuBytes)}; the budget is ${budget}`;
  if (residentGpuBytes <= budgetBytes) return `Fits whole, in ${formatBytes(residentGpuBytes)}`;
  return `Fits in ${budget}, with the rest on disk`;
}

/** Empty for a Hugging Face name or a path, which name no host. */
function fromHost(address) {
  return /^https?:/i.test(address) ? `, from ${new URL(address).host}` : "";
}
