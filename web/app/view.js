// Which parts of the page are showing, and in which colours.

import { computed, effect, signal } from "@preact/signals";
import { storedSignal } from "./store/stored-signal.js";

export function createView({ theme }) {
  const systemIsDark = mediaSignal("(prefers-color-scheme: dark)");
  effect(() => {
    document.documentElement.dataset.theme = theme.value;
  });
  return {
    sidebar: new Side("showSidebar", "(min-width: 860px)"),
    panel: new Side("showPanel", "(min-width: 1180px)"),
    settingsOpen: signal(false),
    confirmation: signal(null), // { title, text, action, run }: asked before anything is deleted
    isDark: computed(() =>
      theme.value === "system" ? systemIsDark.value : theme.value === "dark",
    ),
  };
}

/** A column beside the chat where there is room for it, and a drawer over the chat where not. */
class Side {
  #showColumn;
  #showDrawer = signal(false);
  isOpen = computed(() => this.#switch.value);

  constructor(settingName, roomQuery) {
    this.#showColumn = storedSignal("localStorage", settingName, true);
    this.isColumn = mediaSignal(roomQuery);
  }

  toggle() {
    this.#switch.value = !this.#switch.value;
  }

  closeDrawer() {
    this.#showDrawer.value = false;
  }

  get #switch() {
    return this.isColumn.value ? this.#showColumn : this.#showDrawer;
  }
}

function mediaSignal(query) {
  const media = matchMedia(query);
  const matches = signal(media.matches);
  media.onchange = () => {
    matches.value = media.matches;
  };
  return matches;
}
