import { useSignal, useSignalEffect } from "@preact/signals";
import { Download, Gauge, Search, SquarePen, Upload, X } from "lucide-preact";
import { counted } from "../../format.js";
import { useApp } from "../context.js";
import { Button, FileButton, IconButton } from "../parts/buttons.jsx";
import { ChatRow, exportChats } from "./chat-row.jsx";

const SEARCH_DELAY_MILLISECONDS = 120;
const ROWS_AT_ONCE = 50;

export function Sidebar() {
  const { chats, notices, view } = useApp();
  const newChat = () => {
    chats.open(null);
    view.sidebar.closeDrawer();
  };
  const importChats = async ([file]) => {
    view.sidebar.closeDrawer();
    const waiting = `Importing ${file.name}…`;
    notices.show(waiting);
    try {
      const count = await chats.import(file);
      notices.flash(
        count ? `Imported ${counted(count, "chat")}.` : "Those chats are here already.",
      );
    } catch (error) {
      notices.report(error);
    }
    notices.dismiss(waiting);
  };
  return (
    <>
      <div class="title-bar">
        <p class="brand">
          <img src="icon.svg" alt="" />
          webmoe
        </p>
        {!view.sidebar.isColumn.value && (
          <IconButton icon={X} label="Close" onClick={() => view.sidebar.closeDrawer()} />
        )}
      </div>
      <Button icon={SquarePen} onClick={newChat}>
        New chat
      </Button>
      <ChatList />
      <div class="sidebar-footer">
        <FileButton tone="quiet" icon={Upload} accept=".json" onFiles={importChats}>
          Import chats
        </FileButton>
        <Button
          tone="quiet"
          icon={Download}
          disabled={chats.list.value.length === 0}
          onClick={() => exportChats(chats, chats.list.value)}
        >
          Export all chats
        </Button>
        <a class="button quiet" href="bench/">
          <Gauge />
          Benchmark this computer
        </a>
      </div>
    </>
  );
}

function ChatList() {
  const { chats } = useApp();
  const query = useSignal("");
  const found = useMatches(chats, query);
  const rows = useSignal(ROWS_AT_ONCE);
  const all = chats.list.value;
  if (all.length === 0) {
    return <p class="chat-list hint">Your chats will be kept here, in this browser only.</p>;
  }
  const shown = found ? all.filter(({ id }) => found.has(id)) : all;
  const showMore = () => {
    rows.value *= 2;
  };
  const onInput = (event) => {
    query.value = event.target.value;
  };
  return (
    <>
      <label class="search">
        <Search />
        <input
          type="search"
          aria-label="Search chats"
          placeholder="Search"
          value={query.value}
          onInput={onInput}
        />
      </label>
      <nav class="chat-list" aria-label="Saved chats">
        {shown.length === 0 && <p class="hint">No chat mentions that.</p>}
        <ul>
          {shown.slice(0, rows.value).map((chat) => (
            <ChatRow key={chat.id} chat={chat} />
          ))}
        </ul>
        {shown.length > rows.value && (
          <Button tone="quiet" onClick={showMore}>
            Show older chats
          </Button>
        )}
      </nav>
    </>
  );
}

/** The ids of the chats that match, or null while there is no query. */
function useMatches(chats, query) {
  const found = useSignal(null);
  useSignalEffect(() => {
    const [words, candidates] = [query.value.trim(), chats.list.value];
    let outdated = false;
    const timer = setTimeout(async () => {
      const ids = words ? await chats.search(candidates, words) : null;
      if (!outdated) found.value = ids;
    }, SEARCH_DELAY_MILLISECONDS);
    return () => {
      outdated = true;
      clearTimeout(timer);
    };
  });
  return found.value;
}
