import { useSignal } from "@preact/signals";
import { Download, Pencil, Trash2 } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useApp } from "../context.js";
import { IconButton } from "../parts/buttons.jsx";
import { isComposing } from "../parts/fields.jsx";

export function ChatRow({ chat }) {
  const { chats, view } = useApp();
  const renaming = useSignal(false);
  const opener = useRef();
  const open = () => {
    chats.open(chat.id);
    view.sidebar.closeDrawer();
  };
  const startRenaming = () => {
    renaming.value = true;
  };
  const endRenaming = (title) => {
    renaming.value = false;
    if (title && title !== chat.title) chats.rename(chat.id, title);
  };
  const askToDelete = () => {
    view.confirmation.value = {
      title: "Delete this chat?",
      text: `“${chat.title}” will be gone for good.`,
      action: "Delete",
      run: () => chats.delete(chat.id),
    };
  };
  return (
    <li class="chat-row">
      <button
        ref={opener}
        type="button"
        class="ellipsis"
        aria-current={chat.id === chats.openId.value}
        onClick={open}
      >
        {chat.title}
      </button>
      <div class="chat-actions">
        <IconButton icon={Pencil} label="Rename chat" onClick={startRenaming} />
        <IconButton
          icon={Download}
          label="Export chat"
          onClick={() => exportChats(chats, [chat])}
        />
        <IconButton icon={Trash2} label="Delete chat" onClick={askToDelete} />
      </div>
      {renaming.value && <TitleInput title={chat.title} returnTo={opener} onEnd={endRenaming} />}
    </li>
  );
}

function TitleInput({ title, returnTo, onEnd }) {
  const input = useRef();
  useLayoutEffect(() => input.current.select(), []);
  const onKeyDown = (event) => {
    if (isComposing(event) || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Escape") input.current.value = title;
    returnTo.current.focus();
  };
  return (
    <input
      ref={input}
      aria-label="Chat name"
      defaultValue={title}
      onKeyDown={onKeyDown}
      onBlur={(event) => onEnd(event.target.value.trim())}
    />
  );
}

export async function exportChats(chats, chosenChats) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await chats.export(chosenChats));
  link.download = `webmoe-chats-${new Date().toISOString().slice(0, 10)}.json`;
  link.click();
  URL.revokeObjectURL(link.href);
}
