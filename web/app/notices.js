import { signal } from "@preact/signals";

const FLASH_MILLISECONDS = 5000;

/** Short messages that stay at the top of the page until dismissed. */
export class Notices {
  all = signal([]);

  /** `action` is `{ label, run }`. A text that is already showing is not shown twice. */
  show(text, { tone = "info", action } = {}) {
    this.dismiss(text);
    this.all.value = [...this.all.value, { text, tone, action }];
  }

  /** For good news, which need not be dismissed. */
  flash(text) {
    this.show(text);
    setTimeout(() => this.dismiss(text), FLASH_MILLISECONDS);
  }

  report(error) {
    if (error.name !== "AbortError") this.show(error.message, { tone: "error" });
  }

  dismiss(text) {
    this.all.value = this.all.value.filter((notice) => notice.text !== text);
  }
}
