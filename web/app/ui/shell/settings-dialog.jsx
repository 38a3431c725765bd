import { counted } from "../../format.js";
import { reasoningChoices } from "../../store/settings.js";
import { useApp } from "../context.js";
import { Button } from "../parts/buttons.jsx";
import { Dialog } from "../parts/dialog.jsx";
import { Field, Select } from "../parts/fields.jsx";

const SLIDERS = {
  temperature: {
    label: "Temperature",
    hint: "Low is steady, high is inventive.",
    range: { min: 0, max: 2, step: 0.05, usual: 0.7 },
  },
  top_p: {
    label: "Top-p",
    hint: "Keep the likeliest words that add up to this share.",
    range: { min: 0.05, max: 1, step: 0.01, usual: 0.95 },
  },
  top_k: {
    label: "Top-k",
    hint: "Keep this many of the likeliest words. 0 keeps all.",
    range: { min: 0, max: 200, step: 1, usual: 40 },
  },
  min_p: {
    label: "Min-p",
    hint: "Drop words this much less likely than the best.",
    range: { min: 0, max: 0.5, step: 0.01, usual: 0 },
  },
  repetition_penalty: {
    label: "Repetition penalty",
    hint: "Above 1, repeats grow rarer.",
    range: { min: 1, max: 2, step: 0.01, usual: 1 },
  },
};
const CONTEXT_LENGTHS = [2048, 4096, 8192, 16384, 32768, 65536, 131072];
const THEMES = [
  ["system", "Same as the system"],
  ["light", "Light"],
  ["dark", "Dark"],
];

/** The props that tie a control to a signal. */
function bound(setting) {
  const onChange = (value) => {
    setting.value = value;
  };
  return { value: setting.value, onChange };
}

export function SettingsDialog() {
  const { settings, view } = useApp();
  const { sampling } = settings;
  const resetSampling = () => {
    for (const setting of Object.values(sampling)) setting.value = null;
  };
  const close = () => {
    view.settingsOpen.value = false;
  };
  return (
    <Dialog title="Settings" onClose={close}>
      <SystemPrompt {...bound(settings.systemPrompt)} />
      <ContextLength />
      <Reasoning />
      <Select label="Theme" options={THEMES} {...bound(settings.theme)} />
      <h3 class="heading">Sampling</h3>
      {Object.entries(SLIDERS).map(([name, slider]) => (
        <Slider key={name} {...slider} {...bound(sampling[name])} />
      ))}
      <WholeNumber
        label="Longest answer"
        hint="In tokens. A token is about three quarters of a word."
        placeholder="No limit"
        min={1}
        max={2 ** 31 - 1}
        {...bound(sampling.max_tokens)}
      />
      <WholeNumber
        label="Seed"
        hint="The same seed gives the same answer."
        placeholder="Random"
        min={0}
        max={2 ** 32 - 1}
        {...bound(sampling.seed)}
      />
      <div class="row end">
        <Button onClick={resetSampling}>Reset sampling</Button>
        <Button tone="primary" onClick={close}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}

function SystemPrompt({ value, onChange }) {
  const onInput = (event) => onChange(event.target.value);
  return (
    <Field label="System prompt" hint="Instructions that the model reads before every chat.">
      {(props) => <textarea {...props} rows={3} dir="auto" value={value} onInput={onInput} />}
    </Field>
  );
}

function ContextLength() {
  const { session, settings } = useApp();
  const chosen = settings.contextLength.value;
  const info = session.engine.value?.info;
  const usual = CONTEXT_LENGTHS.filter((tokens) => !info || tokens <= info.maxContextLength);
  const lengths = [...new Set([...usual, chosen])].filter(Boolean).sort((a, b) => a - b);
  const inUse = info && chosen === null ? ` (${counted(info.contextLength, "token")})` : "";
  return (
    <Select
      label="Context length"
      hint="How much of a chat the model can see. More takes more GPU memory."
      options={[[null, `Auto${inUse}`], ...lengths.map((n) => [n, counted(n, "token")])]}
      value={chosen}
      onChange={(tokens) => session.setContextLength(tokens)}
    />
  );
}

function Reasoning() {
  const { session, settings } = useApp();
  const choices = session.engine.value ? reasoningChoices(session.engine.value.info) : [];
  if (choices.length === 0) return null;
  return (
    <Select
      label="Reasoning"
      hint="How much the model thinks before it answers."
      options={[[null, "Auto"], ...choices]}
      {...bound(settings.reasoningEffort)}
    />
  );
}

/** Until it is moved, it rests at the usual value and the model's own applies. */
function Slider({ label, hint, range: { usual, ...range }, value, onChange }) {
  const onInput = (event) => onChange(event.target.valueAsNumber);
  return (
    <Field label={label} hint={hint}>
      {(props) => (
        <div class="slider">
          <input {...props} type="range" {...range} value={value ?? usual} onInput={onInput} />
          <span aria-hidden="true">{value ?? "Auto"}</span>
        </div>
      )}
    </Field>
  );
}

/** Empty means null. */
function WholeNumber({ label, hint, value, onChange, ...rest }) {
  const take = ({ target }) => {
    if (target.reportValidity()) onChange(target.value === "" ? null : target.valueAsNumber);
  };
  return (
    <Field label={label} hint={hint}>
      {(props) => <input {...props} {...rest} type="number" value={value ?? ""} onInput={take} />}
    </Field>
  );
}
