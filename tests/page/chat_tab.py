"""The chat page as a person meets it: by the names and roles of its controls."""

import json
import time
from base64 import b64encode

from playwright.sync_api import expect

WIDE = {"width": 1360, "height": 860}
PHONE = {"width": 360, "height": 740}
# An offline copy of the site costs time that only the tests of it need to spend.
WITHOUT_SERVICE_WORKER = "delete Navigator.prototype.serviceWorker"
DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of files) {
    dataTransfer.items.add(new File([Uint8Array.fromBase64(bytes)], name));
  }
  for (const type of ["dragenter", "drop"]) {
    document.body.dispatchEvent(new DragEvent(type, { dataTransfer, bubbles: true }));
  }
}"""


class ChatTab:
    def __init__(self, page):
        self.page = page
        self.requests = []  # of the page and its workers
        page.on("request", lambda request: self.requests.append(request.url))
        self.message_box = page.get_by_role("textbox", name="Message", exact=True)
        self.questions = page.locator(".question .bubble")
        self.answers = page.get_by_role("article", name="Answer")
        self.answer_text = self.answers.last.locator("> .markdown")
        self.dialog = page.get_by_role("dialog")
        self.alert = page.get_by_role("alert")
        self.notices = page.locator(".notices")
        self.panel = page.get_by_role("complementary", name="Inside the model")
        self.download = page.get_by_role("region", name="Model download")
        self.saved_chats = page.get_by_role("navigation", name="Saved chats").get_by_role(
            "listitem"
        )

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def model_row(self, name):
        return self.page.locator(".model-row", has_text=name)

    def send(self, text):
        self.message_box.fill(text)
        self.message_box.press("Enter")
        expect(self.message_box).to_have_value("")

    def ask(self, text):
        self.send(text)
        self.wait_for_answer()

    def wait_for_answer(self):
        expect(self.answers.last).to_have_attribute("aria-busy", "false")

    def wait_until_ready(self):
        expect(self.page.get_by_role("button", name=", ready. Change model")).to_be_visible()

    def wait_for_offline_copy(self):
        self.wait_for("navigator.serviceWorker.controller")

    def wait_for(self, expression, seconds=60):
        """Playwright's own way evaluates a string in the page, which the page's policy forbids."""
        deadline = time.monotonic() + seconds
        while not self.page.evaluate(f"async () => Boolean(await ({expression}))"):
            assert time.monotonic() < deadline, f"still false: {expression}"
            self.page.wait_for_timeout(50)

    def add_model(self, address):
        self.page.get_by_label("Link or Hugging Face name").fill(address)
        self.button("Add").click()

    def choose_files(self, button, files):
        """`files` are paths, or a dictionary of names and bytes."""
        if isinstance(files, dict):
            files = [{"name": n, "mimeType": "", "buffer": data} for n, data in files.items()]
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(files)

    def attach(self, files):
        self.choose_files("Attach text or PDF files", files)

    def import_chats(self, archive):
        self.choose_files("Import chats", {"chats.json": json.dumps(archive).encode()})

    def drop(self, files):
        self.page.evaluate(DROP, [[name, b64encode(data).decode()] for name, data in files.items()])

    def change_settings(self, values):
        self.button("Settings").click()
        for label, value in values.items():
            field = self.dialog.get_by_label(label, exact=True)
            is_menu = field.evaluate("(field) => field.matches('select')")
            (field.select_option if is_menu else field.fill)(str(value))
        self.button("Done").click()

    def worker(self):
        return self.page.workers[0] if self.page.workers else self.page.wait_for_event("worker")

    def script(self, **fields):
        """Changes what scripted-webmoe.js does from now on."""
        self.page.evaluate("(fields) => { Object.assign(script, fields) }", fields)

    def calls(self, method):
        """What the page has asked of scripted-webmoe.js."""
        return [call for call in self.page.evaluate("script.calls") if call["method"] == method]


def archive_of(title, texts):
    """An export of one chat, whose messages are `texts`: a question, its answer, and so on."""
    messages = [
        {
            "id": f"m{index}",
            "parentId": f"m{index - 1}" if index else None,
            "role": "assistant" if index % 2 else "user",
            "content": text,
            "createdAt": index,
        }
        for index, text in enumerate(texts)
    ]
    chat = {"id": title, "title": title, "createdAt": 0, "updatedAt": 0, "messages": messages}
    return {"format": "webmoe-chats", "version": 1, "chats": [chat]}
