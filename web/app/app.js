// The page's state, wired together. Components reach it through `useApp()`.

import { computed, effect, signal } from "@preact/signals";
import { Chats } from "./chat/chats.js";
import { Conversation } from "./chat/conversation.js";
import { Draft } from "./chat/draft.js";
import { Monitor } from "./model/monitor.js";
import { isModelFile } from "./model/names.js";
import { Picker } from "./model/picker.js";
import { Session } from "./model/session.js";
import { Storage } from "./model/storage.js";
import { Notices } from "./notices.js";
import { keepOffline } from "./offline.js";
import { ChatDatabase } from "./store/database.js";
import { createSettings } from "./store/settings.js";
import { whenSet } from "./timing.js";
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
      if (files.some(isModelFile)) picker.considerFiles(files.filter(isModelFile));
      draft.attach(files.filter((file) => !isModelFile(file)));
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
  const [webmoe, site] = await Promise.all([app.api, describeSite()]);
  if (site.model) app.picker.offerBundled(site.model);
  app.support.value = await webmoe.checkSupport();
  if (app.support.value.ok) {
    chooseFirstModel(app, site);
    watchEngine(app);
    await webmoe.preload();
    app.storage.watch();
    app.session.defaultGpuMemory.value = await webmoe.defaultGpuMemory();
  }
  // `webmoe serve` needs no offline copy, and one would outlive it on a port that others use.
  if (!site.served) await keepOffline(app.notices);
}

/** The model used last, unless the site now brings another, or a link's suggestion is taken. */
async function chooseFirstModel({ conversation, picker, session, settings }, { served }) {
  const bundled = picker.bundled.value;
  const isSameSite = settings.lastBundledUrl.value === (bundled?.url ?? null);
  settings.lastBundledUrl.value = bundled?.url ?? null;
  if (!isSameSite && !session.model.value) settings.lastModel.value = null;
  if (picker.suggested.value) {
    await whenSet(computed(() => !picker.suggested.value));
    if (conversation.reply.value) return; // the picker is open for it
  }
  if (session.model.value) return;
  const usual = settings.lastModel.value || (served && bundled);
  if (usual && served && usual.url === bundled?.url) session.start(usual);
  else if (usual) session.reopen(usual);
  else if (bundled) session.propose(bundled);
}

function watchEngine({ conversation, monitor, notices, picker, session }) {
  effect(() => {
    if (conversation.reply.value && !session.model.value) picker.open();
  });
  computed(() => monitor.stats.value?.weights.notice).subscribe((notice) => {
    if (notice) notices.show(notice);
  });
}

async function describeSite() {
  return (await fetch("site.json", { cache: "no-cache" })).json();
}
