// The page's state, wired together. Components reach it through `useApp()`.

import { computed, effect, signal } from "@preact/signals";
import { Chats } from "./chat/chats.js";
import { Conversation } from "./chat/conversation.js";
import { Draft } from "./chat/draft.js";
import { Monitor } from "./model/monitor.js";
import { Picker } from "./model/picker.js";
import { Session } from "./model/session.js";
import { Storage } from "./model/storage.js";
import { Notices } from "./notices.js";
import { keepOffline } from "./offline.js";
import { ChatDatabase } from "./store/database.js";
import { createSettings } from "./store/settings.js";
import { createView } from "./view.js";

export function createApp() {
  const api = import(new URL(LIBRARY_FILE, document.baseURI).href);
  const notices = new Notices();
  const settings = createSettings();
  const session = new Session(api, settings);
  const monitor = new Monitor(session);
  const storage = new Storage(api, session, monitor);
  const picker = new Picker(session, storage);
  const chats = new Chats(new ChatDatabase(), notices);
  const draft = new Draft(session, settings);
  return {
    api,
    notices,
    settings,
    session,
    monitor,
    storage,
    picker,
    chats,
    draft,
    conversation: new Conversation(chats, session, settings),
    view: createView(settings),
    support: signal(null), // what checkSupport() found, once it has
    markdown: signal(null), // the renderer, once it has loaded
    takeFiles(files) {
      const isModel = (file) => /\.gguf(\.part\d+of\d+)?$/i.test(file.name);
      if (files.some(isModel)) picker.considerFiles(files.filter(isModel));
      draft.attach(files.filter((file) => !isModel(file)));
    },
  };
}

/** All that can wait until the page is on screen. */
export function startApp(app) {
  addEventListener("unhandledrejection", (event) => app.notices.report(event.reason));
  app.chats.start().then(() => app.conversation.start());
  import("./markdown/renderer.js").then(({ Renderer }) => {
    app.markdown.value = new Renderer();
  });
  startEngine(app);
}

async function startEngine(app) {
  const { api, conversation, monitor, notices, picker, session, settings, storage, support } = app;
  const [webmoe, site] = await Promise.all([api, describeSite()]);
  const bundled = site.model && picker.offerBundled(site.model);
  support.value = await webmoe.checkSupport();
  if (support.value.ok) {
    if (!picker.suggested.value && !session.model.value) {
      // A site that brings another model than last time means that one to be used.
      const isSameSite = settings.lastBundledUrl.value === (bundled?.url ?? null);
      const usual = (isSameSite && settings.lastModel.value) || (site.served && bundled);
      if (usual) session.start(usual);
      else if (bundled) session.propose(bundled);
    }
    settings.lastBundledUrl.value = bundled?.url ?? null;
    effect(() => {
      if (conversation.reply.value && !session.model.value) picker.open();
    });
    computed(() => monitor.stats.value?.weights.notice).subscribe((notice) => {
      if (notice) notices.show(notice);
    });
    await webmoe.preload();
    storage.watch();
  }
  // `webmoe serve` needs no offline copy, and one would outlive it on a port that others use.
  if (!site.served) await keepOffline(notices);
}

async function describeSite() {
  return (await fetch("site.json", { cache: "no-cache" })).json();
}
