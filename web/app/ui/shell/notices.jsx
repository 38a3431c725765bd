// The ways in which the page speaks up, outside the chat itself.

import { X } from "lucide-preact";
import { useApp } from "../context.js";
import { Button, IconButton } from "../parts/buttons.jsx";
import { Dialog } from "../parts/dialog.jsx";

const SPOKEN_CHARACTERS = 1500;

export function NoticeList() {
  const { notices } = useApp();
  return (
    <div class="notices" aria-live="polite">
      {notices.all.value.map(({ text, tone, action }) => (
        <div key={text} class={`notice ${tone}`}>
          <p>{text}</p>
          {action && <Button onClick={action.run}>{action.label}</Button>}
          <IconButton icon={X} label="Dismiss" onClick={() => notices.dismiss(text)} />
        </div>
      ))}
    </div>
  );
}

/** Gives a screen reader each answer once, when it is whole: its opening, if it is long. */
export function Announcer() {
  const { conversation } = useApp();
  const text = conversation.lastEnded.value?.message.content ?? "";
  const rest = text.length > SPOKEN_CHARACTERS ? "… The rest is in the chat." : "";
  const answer = text.slice(0, SPOKEN_CHARACTERS) + rest;
  return (
    <p class="spoken" role="status">
      {conversation.reply.value ? "Answering." : answer && `Answer: ${answer}`}
    </p>
  );
}

export function Confirmation({ title, text, action, run }) {
  const { view } = useApp();
  const close = () => {
    view.confirmation.value = null;
  };
  const confirm = () => {
    close();
    return run();
  };
  return (
    <Dialog title={title} size="small" onClose={close}>
      <p>{text}</p>
      <div class="row end">
        <Button onClick={close}>Keep</Button>
        <Button tone="danger" onClick={confirm}>
          {action}
        </Button>
      </div>
    </Dialog>
  );
}
