"""Light and dark, phones, the keyboard and screen readers."""

import pytest
from playwright.sync_api import expect

from bundler.tools import NODE_MODULES
from page.chat_tab import PHONE, WIDE

ANSWER = f"""# Title\n\nA [link](https://example.com), $x^2$ and {"long" * 50}.

| A | B |\n|---|---|\n| {"wide" * 40} | 2 |\n\n```python\nprint("{"long " * 40}")  # note\n```

$${"x + " * 60}1$$"""
FAULTS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  const frames = [...document.querySelectorAll("html, .scroller, dialog, .side")];
  return [
    ...serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
    ...frames.filter((e) => e.scrollWidth > e.clientWidth).map((e) => `too wide: ${e.className}`),
  ];
}"""


@pytest.mark.parametrize(("theme", "viewport"), [("light", WIDE), ("dark", PHONE)])
def test_axe_finds_nothing_serious_and_nothing_overflows(open_tab, theme, viewport):
    download = {"state": "running", "loaded": 1e8, "total": 8e8}
    options = {"answer": ANSWER, "reasoning": "Hmm", "info": {"onDemand": False}}
    tab = open_tab("bundled/", context={"color_scheme": theme}, download=download, **options)
    tab.page.set_viewport_size(viewport)
    tab.page.evaluate((NODE_MODULES / "axe-core" / "axe.min.js").read_text())

    def check(sign_of_the_state):
        expect(sign_of_the_state).to_be_visible()
        assert tab.page.evaluate(FAULTS) == []

    check(tab.model_row("Start here"))
    tab.model_row("OLMoE").click()
    check(tab.button("Download 800 MB"))
    tab.button("Download 800 MB").click()
    tab.script(answerError={"message": "It broke."})
    tab.ask("Show me")
    tab.attach({"notes.txt": b"notes", "empty.txt": b""})
    tab.button("Reasoning").click()
    check(tab.answers.locator(".katex-display"))
    for opener in ["Settings", *(["Chats", "Inside the model"] if viewport is PHONE else [])]:
        tab.button(opener).click()
        check(tab.dialog)
        tab.page.keyboard.press("Escape")


def test_the_theme_follows_the_system_unless_one_is_chosen(open_tab):
    tab = open_tab(context={"color_scheme": "dark"})
    body = tab.page.locator("body")
    expect(body).to_have_css("background-color", "rgb(23, 25, 26)")
    tab.change_settings({"Theme": "Light"})
    tab.page.reload()
    expect(body).to_have_css("background-color", "rgb(253, 252, 250)")


def test_an_answer_that_ends_leaves_the_focus_where_it_is(tab):
    tab.script(holdAt=1)
    tab.send("Hi")
    search = tab.page.get_by_label("Search chats")
    search.focus()
    tab.script(holdAt=None)
    tab.wait_for_answer()
    expect(search).to_be_focused()


def test_works_by_keyboard_alone(tab):
    def tab_to(name):
        for _ in range(40):
            if tab.button(name).evaluate("(button) => button === document.activeElement"):
                return tab.page.keyboard.press("Enter")
            tab.page.keyboard.press("Tab")
        return pytest.fail(f"Tab does not reach {name}")

    tab.script(holdAt=1)
    tab.page.keyboard.type("Hi\n")
    expect(tab.answer_text).to_have_text("Hello")
    tab.page.keyboard.press("Escape")
    expect(tab.answers).to_contain_text("Stopped")
    tab_to("Settings")
    expect(tab.dialog).to_be_visible()
    tab.page.keyboard.press("Escape")
    expect(tab.button("Settings")).to_be_focused()
    tab_to("Delete chat")
    tab_to("Delete")
    expect(tab.saved_chats).to_have_count(0)
    expect(tab.message_box).to_be_focused()


def test_the_focus_stays_with_the_versions_and_comes_back_from_an_edit(tab):
    tab.ask("Hi")
    for _ in range(2):
        tab.button("Regenerate").click()
        tab.wait_for_answer()
    tab.button("Previous version").press("Enter")
    expect(tab.answers.last).to_contain_text("2 / 3")
    expect(tab.button("Previous version")).to_be_focused()
    tab.page.keyboard.press("Enter")
    expect(tab.button("Next version")).to_be_focused()
    tab.button("Edit").click()
    tab.page.get_by_label("Edit your message").press("Escape")
    expect(tab.button("Edit")).to_be_focused()
