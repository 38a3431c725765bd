// What the model is doing, when that is anything but being ready.

import { Pause, Play, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { formatBytes, formatTimeLeft } from "../../format.js";
import { CURED_BY_REOPENING } from "../../model/session.js";
import { SpeedMeter } from "../../timing.js";
import { useApp } from "../context.js";
import { Button, CopyButton, IconButton } from "../parts/buttons.jsx";
import { Callout, Progress } from "../parts/feedback.jsx";
import { ON_DEMAND_CAVEAT } from "./picker-dialog.jsx";

const ACTIVITIES = {
  boot: "Starting the engine",
  header: "Opening the model",
  weights: "Loading the model",
  download: "Downloading",
};

export function ModelStatus() {
  const { chats, monitor, session, support } = useApp();
  const phase = session.phase.value;
  const download = monitor.download.value;
  if (support.value?.ok === false) return chats.openId.value === null ? null : <Unsupported />;
  if (phase === "idle") return <Proposal />;
  if (phase === "failed") return <LoadFailure />;
  if (phase !== "ready") {
    const { phase: step = "boot", ...amounts } = session.progress.value ?? {};
    const bytes = step === "weights" || step === "download" ? amounts : {};
    return (
      <Transfer key={step} {...bytes} activity={ACTIVITIES[step]} isPaused={phase === "paused"} />
    );
  }
  if (download?.state === "failed") return <DownloadFailure {...download} />;
  if (!["running", "paused"].includes(download?.state)) return null;
  const canChat = session.engine.value.info.onDemand;
  const activity = canChat ? "Ready to chat, and downloading the rest" : "Downloading";
  return <Transfer {...download} activity={activity} isPaused={download.state === "paused"} />;
}

export function Unsupported() {
  const { message, command } = useApp().support.value;
  return (
    <Callout tone="error" title="This browser cannot run the model">
      {message}
      {command && (
        <div class="command">
          <code>{command}</code>
          <CopyButton text={command} label="Copy command" />
        </div>
      )}
    </Callout>
  );
}

function Proposal() {
  const { session, storage } = useApp();
  const model = session.model.value;
  if (!model) return null;
  const toFetch = model.sizeBytes - (storage.find(model.url)?.cachedBytes ?? 0);
  return (
    <p class="proposal hint">
      Your first message starts {model.name}
      {toFetch > 0 && `, a download of ${formatBytes(toFetch)}`}.
    </p>
  );
}

function Transfer({ activity, isPaused, loaded, total }) {
  const { conversation, monitor, session } = useApp();
  const [meter] = useState(() => new SpeedMeter());
  const speed = meter.read(isPaused ? undefined : loaded);
  const figures = [
    total > 0 && `${formatBytes(loaded)} of ${formatBytes(total)}`,
    speed > 0 && `${formatBytes(speed)}/s`,
    speed > 0 && formatTimeLeft((total - loaded) / speed),
  ];
  const toggle = async () => {
    await (isPaused ? session.resume() : session.pause());
    await monitor.refresh();
  };
  const cancel = () => {
    conversation.stop();
    return session.close();
  };
  return (
    <section class={`transfer ${isPaused ? "paused" : ""}`} aria-label="Model download">
      <div>
        <p>
          <span role="status">{isPaused ? "Paused" : activity}</span>
          <span class="hint">{figures.filter(Boolean).join(" · ")}</span>
        </p>
        <Progress label={activity} loaded={loaded} total={total} />
        {!isPaused && session.delay.value && <div class="hint">{session.delay.value}</div>}
      </div>
      <IconButton
        icon={isPaused ? Play : Pause}
        label={isPaused ? "Resume" : "Pause"}
        onClick={toggle}
      />
      <IconButton icon={X} label="Cancel" onClick={cancel} />
    </section>
  );
}

function LoadFailure() {
  const { picker, session } = useApp();
  const model = session.model.value;
  const error = session.error.value;
  const startOnDemand = () => session.start({ ...model, fetch: "on-demand" });
  const offerOnDemand = error.code === "storage-full" && model.fetch !== "on-demand";
  const actions = (
    <>
      {offerOnDemand && <Button onClick={startOnDemand}>Fetch on demand</Button>}
      <Button onClick={() => session.start()}>Try again</Button>
      <Button onClick={() => picker.open()}>Choose another model</Button>
    </>
  );
  return (
    <Callout tone="error" title={`${model.name} did not load`} actions={actions}>
      {error.message}
      {offerOnDemand && <p>{ON_DEMAND_CAVEAT}</p>}
    </Callout>
  );
}

function DownloadFailure({ error, errorCode }) {
  const { monitor, session } = useApp();
  const resume = () => session.resume().then(() => monitor.refresh());
  const action = CURED_BY_REOPENING.includes(errorCode) ? (
    <Button onClick={() => session.reopen()}>Load again</Button>
  ) : (
    <Button onClick={resume}>Resume</Button>
  );
  return (
    <Callout tone="error" title="The download stopped" actions={action}>
      {error}
    </Callout>
  );
}
