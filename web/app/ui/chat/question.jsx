import { useSignal } from "@preact/signals";
import { Pencil } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useApp } from "../context.js";
import { Button, CopyButton, IconButton } from "../parts/buttons.jsx";
import { MessageBox } from "../parts/fields.jsx";
import { Attachment } from "./attachment.jsx";
import { Versions } from "./versions.jsx";

export function Question({ message }) {
  const editing = useSignal(null); // false once an edit has ended
  const article = useRef();
  const toggleEditing = () => {
    editing.value = !editing.value;
  };
  useLayoutEffect(() => {
    if (editing.value === false) article.current.querySelector('[aria-label="Edit"]').focus();
  }, [editing.value]);
  return (
    <article ref={article} class="message question" aria-label="You">
      {editing.value ? (
        <Editor message={message} onEnd={toggleEditing} />
      ) : (
        <>
          <Attachments attachments={message.attachments} />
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

function Attachments({ attachments, onRemove }) {
  if (!attachments?.length) return null;
  const draw = (attachment) => (
    <Attachment
      key={attachment}
      name={attachment.name}
      onRemove={onRemove && (() => onRemove(attachment))}
    />
  );
  return <ul class="attachments">{attachments.map(draw)}</ul>;
}

function Editor({ message, onEnd }) {
  const { conversation } = useApp();
  const box = useRef();
  const text = useSignal(message.content);
  const kept = useSignal(message.attachments ?? []);
  const isEmpty = !text.value.trim() && kept.value.length === 0;
  const remove = (attachment) => {
    kept.value = kept.value.filter((other) => other !== attachment);
    box.current.querySelector("textarea").focus();
  };
  const submit = () => {
    if (isEmpty) return;
    onEnd();
    conversation.edit(message, { content: text.value.trimEnd(), attachments: kept.value });
  };
  return (
    <div ref={box} class="message-box">
      <Attachments attachments={kept.value} onRemove={remove} />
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
