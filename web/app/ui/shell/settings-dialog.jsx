import { counted } from "../../format.js";
import { restoreDefaults } from "../../store/settings.js";
import { useApp } from "../context.js";
import { Button } from "../parts/buttons.jsx";
import { Dialog } from "../parts/dialog.jsx";
import { Field, Select } from "../parts/fields.jsx";

const SLIDERS = [
  ["temperature", "Temperature", "Low is steady, high is inventive.", 0, 2, 0.05],
  ["top_p", "Top-p", "Keep the likeliest words that add up to this share.", 0.05, 1, 0.01],
  ["top_k", "Top-k", "Keep this many of the likeliest words. 0 keeps all.", 0, 200, 1],
  ["min_p", "Min-p", "Drop words this much less likely than the best.", 0, 0.5, 0.01],
  ["repetition_penalty", "Repetition penalty", "Above 1, repeats grow rarer.", 1, 2, 0.01],
];
const CONTEXT_LENGTHS = [2048, 4096, 8192, 16384, 32768, 65536, 131072];
const THEMES = [
  ["system", "Same as the system"],
  ["light", "Light"],
  ["dark", "Dark"],
];
const EFFORTS = [
  [null, "The model’s default"],
  ["none", "Off"],
  ["low", "Low"],
  ["medium", "Medium"],
  ["high", "High"],
];

/** The props that tie a control to a signal. */
function bound(setting) {
  const onChange = (value) => {
    setting.value = value;
  };
  return { value: setting.value, onChange };
}

export function SettingsDialog() {
  const { session, settings, view } = useApp();
  const { request } = settings;
  const close = () => {
    view.settingsOpen.value = false;
  };
  return (
    <Dialog title="Settings" onClose={close}>
      <SystemPrompt {...bound(settings.systemPrompt)} />
      <ContextLength />
      {session.engine.value?.info.supportsReasoning && (
        <Select
          label="Reasoning"
          hint="How long the model thinks before it answers."
          options={EFFORTS}
          {...bound(settings.reasoningEffort)}
        />
      )}
      <Select label="Theme" options={THEMES} {...bound(settings.theme)} />
      <h3 class="heading">Sampling</h3>
      {SLIDERS.map(([name, label, hint, min, max, step]) => (
        <Slider key={name} {...{ label, hint, min, max, step }} {...bound(request[name])} />
      ))}
      <WholeNumber
        label="Longest answer"
        hint="In tokens. A token is about three quarters of a word."
        placeholder="No limit"
        min={1}
        {...bound(request.max_tokens)}
      />
      <WholeNumber
        label="Seed"
        hint="The same seed gives the same answer."
        placeholder="Random"
        min={0}
        {...bound(request.seed)}
      />
      <div class="row end">
        <Button onClick={() => restoreDefaults(request)}>Reset sampling</Button>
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
      options={[[null, `Automatic${inUse}`], ...lengths.map((n) => [n, counted(n, "token")])]}
      value={chosen}
      onChange={(tokens) => session.setContextLength(tokens)}
    />
  );
}

function Slider({ label, hint, value, onChange, ...range }) {
  const onInput = (event) => onChange(event.target.valueAsNumber);
  return (
    <Field label={label} hint={hint}>
      {(props) => (
        <div class="slider">
          <input {...props} type="range" {...range} value={value} onInput={onInput} />
          <span aria-hidden="true">{value}</span>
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
      {(props) => (
        <input
          {...props}
          {...rest}
          type="number"
          max={2 ** 32 - 1}
          value={value ?? ""}
          onInput={take}
        />
      )}
    </Field>
  );
}
