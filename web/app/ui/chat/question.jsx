import { useSignal } from "@preact/signals";
import { Pencil } from "lucide-preact";
import { useApp } from "../context.js";
import { Button, CopyButton, IconButton } from "../parts/buttons.jsx";
import { MessageBox } from "../parts/fields.jsx";
import { Attachment } from "./attachment.jsx";
import { Versions } from "./versions.jsx";

export function Question({ message }) {
  const editing = useSignal(false);
  const toggleEditing = () => {
    editing.value = !editing.value;
  };
  return (
    <article class="message question" aria-label="You">
      {message.attachments?.length > 0 && (
        <ul class="attachments">
          {message.attachments.map((attachment) => (
            <Attachment key={attachment} name={attachment.name} />
          ))}
        </ul>
      )}
      {editing.value ? (
        <Editor message={message} onEnd={toggleEditing} />
      ) : (
        <>
          <p class="bubble" dir="auto">
            {message.content}
          </p>
          <div class="actions">
            <CopyButton text={message.content} label="Copy message" />
            <IconButton icon={Pencil} label="Edit" onClick={toggleEditing} />
            <Versions message={message} />
          </div>
        </>
      )}
    </article>
  );
}

function Editor({ message, onEnd }) {
  const { conversation } = useApp();
  const text = useSignal(message.content);
  const isEmpty = !text.value.trim() && !message.attachments?.length;
  const submit = () => {
    if (isEmpty) return;
    onEnd();
    conversation.edit(message, text.value.trimEnd());
  };
  return (
    <div class="message-box">
      <MessageBox aria-label="Edit your message" text={text} onSubmit={submit} onEscape={onEnd} />
      <div class="row end">
        <Button onClick={onEnd}>Cancel</Button>
        <Button tone="primary" disabled={isEmpty} onClick={submit}>
          Send again
        </Button>
      </div>
    </div>
  );
}
