"""Asking, stopping, editing and reading, with a scripted model."""

import re

from playwright.sync_api import expect

from page.chat_tab import archive_of

SYSTEM = {"role": "system", "content": "You are a helpful assistant."}
TO_END = "(view) => view.scrollHeight - view.clientHeight - view.scrollTop"


def last_prompt(tab):
    return [message["content"] for message in tab.calls("create")[-1]["messages"][1:]]


def test_shows_prefill_progress_then_the_stream_then_its_figures(tab):
    tab.script(answer="one two three four", holdPrefill=True, holdAt=2)
    tab.send("Count")
    expect(tab.answers).to_contain_text("512 of 2,000 tokens")
    tab.script(holdPrefill=False)
    expect(tab.answer_text).to_have_text("one two")
    tab.script(holdAt=None)
    expect(tab.answer_text).to_have_text("one two three four")
    expect(tab.answers).to_contain_text(re.compile(r"[\d.]+ tokens/s · first token in .* 4 tokens"))
    expect(tab.page.get_by_text("10 of 4,096 tokens")).to_be_visible()
    expect(tab.page.get_by_role("status")).to_have_text("Answer: one two three four")
    assert tab.calls("create")[0]["messages"] == [SYSTEM, {"role": "user", "content": "Count"}]


def test_stop_keeps_the_partial_answer_and_the_next_question_follows_it(tab):
    tab.script(answer="one two three", holdAt=2)
    tab.send("Count")
    expect(tab.answer_text).to_have_text("one two")
    tab.button("Stop").click()
    expect(tab.answers).to_contain_text("Stopped")
    tab.wait_for("script.calls.at(-1).method === 'aborted'")
    tab.script(holdAt=None)
    tab.ask("Go on")
    assert last_prompt(tab) == ["Count", "one two ", "Go on"]


def test_escape_stops_only_the_answer_of_the_open_chat(tab):
    tab.script(answer="one two", holdAt=1)
    tab.send("Count")
    expect(tab.answer_text).to_have_text("one")
    tab.button("New chat").click()
    tab.message_box.press("Escape")
    tab.button("Count").click()
    expect(tab.answers).to_have_attribute("aria-busy", "true")
    tab.message_box.press("Escape")
    expect(tab.answers).to_contain_text("Stopped")


def test_editing_and_regenerating_keep_the_earlier_versions(tab):
    tab.script(answer="First try")
    tab.ask("Original")
    tab.script(answer="Second try")
    tab.button("Regenerate").click()
    expect(tab.answer_text).to_have_text("Second try")
    tab.button("Edit").click()
    tab.page.get_by_label("Edit your message").fill("Changed")
    tab.script(answer="Third try")
    tab.button("Send again").click()
    expect(tab.answer_text).to_have_text("Third try")
    assert last_prompt(tab) == ["Changed"]

    tab.button("Previous version").click()
    expect(tab.questions).to_have_text(["Original"])
    expect(tab.answer_text).to_have_text("Second try")
    tab.answers.get_by_label("Previous version").click()
    expect(tab.answer_text).to_have_text("First try")


def test_copies_an_answer_as_markdown_and_code_as_it_is(open_tab):
    answer = "Run **this**:\n\n```python\nprint(1 < 2)\n```"
    tab = open_tab(answer=answer, context={"permissions": ["clipboard-read", "clipboard-write"]})
    tab.ask("How?")
    for button, copied in [("Copy answer", answer), ("Copy code", "print(1 < 2)\n")]:
        tab.button(button).click()
        expect(tab.button(button)).to_have_count(0)
        assert tab.page.evaluate("navigator.clipboard.readText()") == copied


def test_reasoning_shows_while_it_is_written_then_folds_away(tab):
    tab.script(reasoning="Let me think", answer="Done", holdAt=2)
    tab.send("Why?")
    expect(tab.answers).to_contain_text("Let me")
    tab.script(holdAt=None)
    tab.wait_for_answer()
    expect(tab.answers).not_to_contain_text("Let me")
    tab.button("Reasoning").click()
    expect(tab.answers).to_contain_text("Let me think")


def test_settings_reach_the_request_and_outlast_a_reload(open_tab):
    tab = open_tab(info={"reasoningEfforts": ["low", "high"]})
    tab.change_settings({"System prompt": "Be brief.", "Temperature": 0, "Top-k": 5, "Seed": 7})
    tab.change_settings({"Reasoning": "High"})
    tab.page.reload()
    tab.ask("Hi")
    request = tab.calls("create")[0]
    assert request["messages"][0] == {"role": "system", "content": "Be brief."}
    wanted = {"temperature": 0, "top_k": 5, "seed": 7, "reasoning_effort": "high"}
    assert request == {
        "method": "create",
        "messages": request["messages"],
        "stream": True,
        **wanted,
    }


def test_enter_during_ime_composition_does_not_send(tab):
    devtools = tab.page.context.new_cdp_session(tab.page)
    tab.message_box.focus()
    devtools.send(
        "Input.imeSetComposition", {"text": "にほん", "selectionStart": 3, "selectionEnd": 3}
    )
    devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    devtools.send("Input.insertText", {"text": "日本"})
    tab.message_box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})  # Safari's order
    tab.page.keyboard.press("Shift+Enter")
    tab.page.keyboard.type("ok")
    tab.page.keyboard.press("Enter")
    tab.wait_for_answer()
    assert last_prompt(tab) == ["日本\nok"]


def test_a_fast_long_answer_is_followed_until_the_reader_scrolls_up(tab):
    tab.script(answer="".join(f"Line {n} of this answer.\n\n" for n in range(2000)), holdAt=8000)
    view = tab.page.locator(".scroller")
    tab.send("Go")
    expect(tab.page.get_by_text("Line 150 of")).to_be_attached()
    assert view.evaluate("(view) => view.scrollTop") > 1000

    view.hover()
    tab.page.mouse.wheel(0, -300)
    expect(tab.button("Jump to the end")).to_be_visible()
    tab.message_box.press_sequentially("still typing")
    top = view.evaluate("(view) => view.scrollTop")
    tab.script(holdAt=None, tokensPerSecond=10_000)
    tab.wait_for_answer()
    expect(tab.page.get_by_text("Line 1999 of")).to_be_attached()
    assert view.evaluate("(view) => view.scrollTop") == top
    expect(tab.message_box).to_have_value("still typing")
    tab.button("Jump to the end").click()
    assert view.evaluate(TO_END) < 2


def test_a_long_chat_opens_whole_and_at_its_end(tab):
    tab.import_chats(archive_of("Long", [f"Message {n}" for n in range(60)]))
    tab.button("Long").click()
    expect(tab.questions).to_have_count(30)
    expect(tab.page.get_by_text("Message 59")).to_be_in_viewport()


def test_the_chat_survives_a_lost_device_that_the_engine_cannot_mend(tab):
    tab.script(answer="Half of it", answerError={"code": "device-lost", "message": "GPU reset."})
    tab.ask("Hi")
    expect(tab.alert).to_contain_text("GPU reset.")
    expect(tab.answer_text).to_have_text("Half of it")
    tab.script(answer="All of it", answerError=None)
    tab.button("Try again").click()
    expect(tab.answer_text).to_have_text("All of it")
    assert len(tab.calls("load")) == 2
