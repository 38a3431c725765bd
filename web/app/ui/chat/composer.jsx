import { useSignalEffect } from "@preact/signals";
import { ArrowUp, Paperclip, Square } from "lucide-preact";
import { formatCount } from "../../format.js";
import { useApp } from "../context.js";
import { Button, FileButton, IconButton } from "../parts/buttons.jsx";
import { Callout } from "../parts/feedback.jsx";
import { MessageBox } from "../parts/fields.jsx";
import { Attachment, DraftAttachment } from "./attachment.jsx";
import { LongerContext } from "./longer-context.jsx";

export function Composer() {
  const { chats, conversation, draft, session, support, takeFiles } = useApp();
  const reply = conversation.reply.value;
  const isAnswering = reply !== null && reply.chatId === chats.openId.value;
  const latestAnswer = reply ?? conversation.lastEnded.value?.message;
  const isReady = !draft.isEmpty.value && draft.reading.value.length === 0;
  const canSend = isReady && !isAnswering && support.value?.ok !== false;

  // An attachment that cannot fit is named as soon as there is a tokenizer to tell.
  useSignalEffect(() => {
    if (draft.attachments.value.length > 0 && session.engine.value) draft.check(chats.path.peek());
  });
  const send = async () => {
    const path = chats.path.value;
    if (!canSend || !(await draft.check(path)) || draft.isEmpty.value) return;
    // The check can take seconds. If another chat was opened meanwhile, the draft stays.
    if (chats.path.value.at(-1)?.id === path.at(-1)?.id) conversation.send(draft.take());
  };
  const stop = () => conversation.stop();
  const onPaste = (event) => {
    // Office programs put a picture of the text on the clipboard, beside the text.
    if (event.clipboardData.types.includes("text/plain")) return;
    takeFiles([...event.clipboardData.files]);
  };
  return (
    <>
      <Problem />
      <div class="message-box">
        <DraftAttachments />
        <MessageBox
          aria-label="Message"
          placeholder="Ask anything"
          text={draft.text}
          focusKey={`${chats.openId.value} ${latestAnswer?.id}`}
          onSubmit={send}
          onEscape={() => isAnswering && stop()}
          onPaste={onPaste}
        />
        <div class="composer-tools">
          <FileButton
            as={IconButton}
            icon={Paperclip}
            label="Attach text or PDF files"
            multiple
            onFiles={takeFiles}
          />
          <ContextUsed />
          <IconButton
            tone="send"
            icon={isAnswering ? Square : ArrowUp}
            label={isAnswering ? "Stop" : "Send"}
            disabled={!isAnswering && !canSend}
            onClick={isAnswering ? stop : send}
          />
        </div>
      </div>
    </>
  );
}

function Problem() {
  const { draft } = useApp();
  const error = draft.problem.value;
  if (!error) return null;
  const dismiss = () => {
    draft.problem.value = null;
  };
  const actions = (
    <>
      <LongerContext error={error} onChosen={dismiss} />
      <Button onClick={dismiss}>Dismiss</Button>
    </>
  );
  return (
    <Callout tone="error" actions={actions}>
      {error.message}
    </Callout>
  );
}

function DraftAttachments() {
  const { draft } = useApp();
  return (
    <ul class="attachments">
      {draft.attachments.value.map((attachment) => (
        <DraftAttachment key={attachment} attachment={attachment} />
      ))}
      {draft.reading.value.map((file) => (
        <Attachment key={file} name={file.name} detail="reading…" />
      ))}
    </ul>
  );
}

function ContextUsed() {
  const { chats, conversation, session } = useApp();
  const total = session.engine.value?.info.contextLength;
  const last = chats.path.value.at(-1);
  const reply = conversation.reply.value;
  const answer = reply && reply.id === last?.id ? reply.message.value : last;
  if (!total || !answer?.promptTokens) return null;
  const used = answer.promptTokens + (answer.tokens ?? 0);
  return (
    <span class="context-used hint" title="How much of the model’s context this chat takes up">
      <span class="ring" style={{ "--share": `${(100 * used) / total}%` }} />
      {formatCount(used)} of {formatCount(total)} tokens
    </span>
  );
}
