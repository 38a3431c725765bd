import { Composer } from "../chat/composer.jsx";
import { Thread } from "../chat/thread.jsx";
import { useApp } from "../context.js";
import { PickerDialog } from "../models/picker-dialog.jsx";
import { ModelStatus } from "../models/status.jsx";
import { Welcome } from "../models/welcome.jsx";
import { Panel } from "../panel/panel.jsx";
import { Modal } from "../parts/dialog.jsx";
import { DropTarget } from "./drop-target.jsx";
import { Header } from "./header.jsx";
import { Announcer, Confirmation, NoticeList } from "./notices.jsx";
import { SettingsDialog } from "./settings-dialog.jsx";
import { Sidebar } from "./sidebar.jsx";

export function Layout() {
  const { chats, picker, view } = useApp();
  const chatId = chats.openId.value;
  const isCovered = [view.sidebar, view.panel].some((s) => s.isOpen.value && !s.isColumn.value);
  return (
    <>
      <Side side={view.sidebar} label="Chats" edge="left">
        <Sidebar />
      </Side>
      <main>
        <Header />
        {!isCovered && <NoticeList />}
        {chatId === null ? <Welcome /> : <Thread key={chatId} />}
        <div class="dock column">
          <ModelStatus />
          <Composer />
        </div>
        <Announcer />
        <DropTarget />
      </main>
      <Side side={view.panel} label="Inside the model" edge="right">
        <Panel />
      </Side>
      {picker.isOpen.value && <PickerDialog />}
      {view.settingsOpen.value && <SettingsDialog />}
      {view.confirmation.value && <Confirmation {...view.confirmation.value} />}
    </>
  );
}

function Side({ side, label, edge, children }) {
  if (!side.isOpen.value) return null;
  const content = (
    <aside class={`side ${edge}`} aria-label={label}>
      {children}
    </aside>
  );
  if (side.isColumn.value) return content;
  return (
    <Modal label={label} kind={`drawer ${edge}`} onClose={() => side.closeDrawer()}>
      {content}
      <NoticeList />
    </Modal>
  );
}
