import { useSignal } from "@preact/signals";
import { ChevronRight, RefreshCw } from "lucide-preact";
import { counted, formatCount, formatMeasure, formatWait } from "../../format.js";
import { useApp } from "../context.js";
import { Button, CopyButton, IconButton } from "../parts/buttons.jsx";
import { Callout, Progress, Working } from "../parts/feedback.jsx";
import { LongerContext } from "./longer-context.jsx";
import { Markdown } from "./markdown.jsx";
import { Versions } from "./versions.jsx";

const ENDINGS = {
  stopped: "Stopped",
  unfinished: "Not finished",
  length: "Cut off at the length limit",
};

/** `reply` is given while this tab is writing the answer. */
export function Answer({ message: stored, reply }) {
  const message = reply?.message.value ?? stored;
  const { content, reasoning, omittedTurns } = message;
  const streaming = Boolean(reply);
  return (
    <article class="message answer" aria-label="Answer" aria-busy={streaming}>
      {omittedTurns > 0 && (
        <p class="omitted hint">
          The context is full, so the model did not see the oldest {counted(omittedTurns, "turn")}.
          It kept the system prompt and attachments.
        </p>
      )}
      {reasoning && <Reasoning text={reasoning} streaming={streaming && !content} />}
      {content && <Markdown text={content} streaming={streaming} />}
      {streaming && !content && !reasoning && <Waiting reply={reply} />}
      {message.status === "failed" && <Failure message={message} />}
      <div class="actions">
        {!streaming && <Actions message={message} />}
        <Figures message={message} ending={!streaming && ENDINGS[message.status]} />
      </div>
    </article>
  );
}

/** Open while the model thinks, and closed after, unless the reader has chosen. */
function Reasoning({ text, streaming }) {
  const choice = useSignal(null);
  const isOpen = choice.value ?? streaming;
  const toggle = () => {
    choice.value = !isOpen;
  };
  return (
    <div class="reasoning">
      <Button tone="quiet" icon={ChevronRight} aria-expanded={isOpen} onClick={toggle}>
        {streaming ? "Thinking…" : "Reasoning"}
      </Button>
      {isOpen && <Markdown text={text} streaming={streaming} />}
    </div>
  );
}

function Waiting({ reply }) {
  const { session, monitor } = useApp();
  const engine = session.engine.value;
  if (!engine) return <Working>Waiting for the model. Your message is kept.</Working>;
  const { loaded, total } = reply.prefill.value ?? {};
  const needsRest = !engine.info.onDemand && monitor.download.value?.state !== "complete";
  const activity = needsRest ? "Reading your message as the model arrives" : "Reading your message";
  return (
    <div class="reading">
      <Working>
        {activity}
        {total ? `: ${formatCount(loaded)} of ${counted(total, "token")}` : "…"}
      </Working>
      {total > 0 && <Progress label="Reading your message" loaded={loaded} total={total} />}
    </div>
  );
}

function Failure({ message }) {
  const { conversation } = useApp();
  const ended = conversation.lastEnded.value;
  const retry = () => conversation.regenerate(message);
  const actions = (
    <>
      {ended?.message.id === message.id && <LongerContext error={ended.error} onChosen={retry} />}
      <Button onClick={retry}>Try again</Button>
    </>
  );
  return (
    <Callout tone="error" title="The answer failed" actions={actions}>
      {message.error}
    </Callout>
  );
}

function Actions({ message }) {
  const { conversation } = useApp();
  const regenerate = () => conversation.regenerate(message);
  return (
    <>
      {message.content && <CopyButton text={message.content} label="Copy answer" />}
      <IconButton icon={RefreshCw} label="Regenerate" onClick={regenerate} />
      <Versions message={message} />
    </>
  );
}

function Figures({ message, ending }) {
  const { model, tokens, tokensPerSecond, firstTokenSeconds } = message;
  const figures = [
    ending,
    tokensPerSecond > 0 && `${formatMeasure(tokensPerSecond)} tokens/s`,
    firstTokenSeconds > 0 && `first token in ${formatWait(firstTokenSeconds)}`,
    tokens > 0 && counted(tokens, "token"),
  ];
  return (
    <span class="figures hint" title={model}>
      {figures.filter(Boolean).join(" · ")}
    </span>
  );
}
