import { useSignal, useSignalEffect } from "@preact/signals";
import { FileText, X } from "lucide-preact";
import { counted } from "../../format.js";
import { useApp } from "../context.js";
import { IconButton } from "../parts/buttons.jsx";

const CHARACTERS_PER_TOKEN = 4; // a guess, for as long as there is no tokenizer to ask

export function Attachment({ name, detail, onRemove }) {
  return (
    <li class="attachment">
      <FileText />
      <span class="ellipsis">{name}</span>
      {detail && <span class="hint">{detail}</span>}
      {onRemove && <IconButton icon={X} label={`Remove ${name}`} onClick={onRemove} />}
    </li>
  );
}

/** An attachment that is not sent yet, with what it will cost. */
export function DraftAttachment({ attachment }) {
  const { draft, session } = useApp();
  const { name, text } = attachment;
  const tokens = useSignal(null);
  useSignalEffect(() => {
    tokens.value = null;
    session.engine.value?.tokenize(text).then((ids) => {
      tokens.value = ids.length;
    });
  });
  const guess = `about ${counted(Math.ceil(text.length / CHARACTERS_PER_TOKEN), "token")}`;
  const detail = tokens.value === null ? guess : counted(tokens.value, "token");
  return <Attachment name={name} detail={detail} onRemove={() => draft.detach(attachment)} />;
}
