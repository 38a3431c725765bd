"""Chats are kept, found, moved between browsers, and never lost."""

import json

from playwright.sync_api import expect

from page.chat_tab import archive_of


def export_all(tab):
    with tab.page.expect_download() as download:
        tab.button("Export all chats").click()
    return json.loads(download.value.path().read_bytes())


def test_search_rename_and_delete(tab):
    for question, answer in [("Apples", "They grow in orchards"), ("Boats", "They float")]:
        tab.button("New chat").click()
        tab.script(answer=answer)
        tab.ask(question)
    expect(tab.saved_chats).to_have_text(["Boats", "Apples"])
    tab.page.get_by_label("Search chats").fill("ORCHARD")
    expect(tab.saved_chats).to_have_text(["Apples"])

    tab.saved_chats.hover()
    tab.button("Rename chat").click()
    tab.page.keyboard.type("Fruit\n")
    expect(tab.saved_chats).to_have_text(["Fruit"])
    tab.page.reload()
    expect(tab.questions).to_have_text(["Boats"])

    tab.saved_chats.first.hover()
    tab.button("Delete chat").first.click()
    tab.button("Delete").click()
    expect(tab.saved_chats).to_have_text(["Fruit"])
    expect(tab.questions).to_have_count(0)
    tab.button("Fruit").click()
    expect(tab.answer_text).to_have_text("They grow in orchards")


def test_a_message_sent_after_going_back_to_a_deleted_chat_is_saved(tab):
    tab.ask("Gone")
    tab.saved_chats.hover()
    tab.button("Delete chat").click()
    tab.button("Delete").click()
    expect(tab.saved_chats).to_have_count(0)
    tab.page.go_back()
    tab.ask("Kept")
    expect(tab.saved_chats).to_have_text(["Kept"])


def test_the_search_box_shows_its_query_after_the_list_was_empty(tab):
    tab.ask("Apples")
    search = tab.page.get_by_label("Search chats")
    search.fill("apples")
    tab.saved_chats.hover()
    tab.button("Delete chat").click()
    tab.button("Delete").click()
    expect(search).to_have_count(0)
    tab.ask("Boats")
    expect(search).to_have_value("apples")


def test_older_chats_are_a_click_or_a_search_away(tab):
    chats = [archive_of(f"Chat {n}", [f"Text {n}."])["chats"][0] for n in range(10, 90)]
    tab.import_chats({**archive_of("", []), "chats": chats})
    expect(tab.saved_chats).to_have_count(50)
    tab.page.get_by_label("Search chats").fill("text 89.")
    expect(tab.saved_chats).to_have_text(["Chat 89"])
    tab.page.get_by_label("Search chats").clear()
    tab.button("Show older chats").click()
    expect(tab.saved_chats).to_have_count(80)


def test_reload_in_mid_answer_keeps_the_partial_answer_and_the_draft(open_tab):
    tab = open_tab(answer="one two three four", holdAt=3)
    tab.send("Count")
    tab.message_box.fill("Next question")
    expect(tab.answer_text).to_have_text("one two three")
    tab.page.reload()
    expect(tab.questions).to_have_text(["Count"])
    expect(tab.answer_text).to_have_text("one two three")
    expect(tab.answers).to_contain_text("Not finished")
    expect(tab.message_box).to_have_value("Next question")


def test_an_export_imports_whole_into_another_browser(tab, open_tab):
    tab.script(reasoning="Hmm")
    tab.attach({"notes.txt": "Grüße 👋".encode()})
    expect(tab.button("Send")).to_be_enabled()
    tab.ask("Read this")
    tab.button("Regenerate").click()
    expect(tab.answers).to_contain_text("2 / 2")
    archive = export_all(tab)
    assert (archive["format"], archive["version"]) == ("webmoe-chats", 1)
    question, *answers = archive["chats"][0]["messages"]
    assert question["attachments"] == [{"name": "notes.txt", "text": "Grüße 👋"}]
    assert [answer["reasoning"] for answer in answers] == ["Hmm", "Hmm"]

    other = open_tab()
    other.import_chats(archive)
    expect(other.notices).to_contain_text("Imported 1 chat.")
    other.import_chats(archive)
    expect(other.notices).to_contain_text("here already")
    assert export_all(other) == archive


def test_a_later_export_completes_an_answer_and_an_earlier_one_does_not_undo_it(tab, open_tab):
    tab.script(holdAt=1)
    tab.send("Hi")
    expect(tab.answer_text).to_have_text("Hello")
    early = export_all(tab)
    tab.script(holdAt=None)
    tab.wait_for_answer()
    late = export_all(tab)

    other = open_tab()
    other.import_chats(early)
    other.button("Hi").click()
    expect(other.answers).to_have_count(1)
    other.import_chats(late)
    expect(other.answer_text).to_have_text("Hello from the model.")
    other.import_chats(early)
    expect(other.notices).to_contain_text("here already")
    assert export_all(other) == late


def test_a_wrong_import_names_the_cause_and_changes_nothing(tab):
    tab.ask("Mine")
    before = export_all(tab)
    good = archive_of("Good", ["a", "b"])

    def with_second_chat(**changes):
        chat = archive_of("Bad", ["a", "b"])["chats"][0]
        chat["messages"][0].update(changes)
        return json.dumps({**good, "chats": [*good["chats"], chat]})

    for text, cause in [
        (json.dumps(good)[:-20], "is not JSON, or is cut short"),
        ("[1, 2]", "is not a webmoe export"),
        (json.dumps({**good, "version": 2}), "is not in version 1"),
        (with_second_chat(content=5), "damaged at chats.1.messages.0.content"),
        (with_second_chat(parentId="m1"), "must come after its parent"),
    ]:
        tab.choose_files("Import chats", {"chats.json": text.encode()})
        expect(tab.notices).to_contain_text(cause)
    assert export_all(tab) == before


def test_two_tabs_write_to_one_chat_and_both_are_kept(tab, open_tab):
    tab.ask("Shared")
    other = open_tab(f"served/#{tab.page.url.partition('#')[2]}", beside=tab, answer="To right")
    expect(other.answers).to_have_count(1)
    tab.script(answer="To left, slowly", holdAt=1)
    tab.send("Left")
    expect(other.questions).to_have_text(["Shared", "Left"])
    other.ask("Right")
    tab.script(holdAt=None)
    expect(tab.answers.nth(1)).to_have_attribute("aria-busy", "false")
    other.page.reload()
    expect(other.questions).to_have_text(["Shared", "Left", "Right"])
    texts = other.page.locator(".answer > .markdown")
    expect(texts).to_have_text(["Hello from the model.", "To left, slowly", "To right"])


def test_a_branch_from_another_tab_leaves_this_one_where_it_is(tab, open_tab):
    tab.ask("First")
    tab.ask("Second")
    other = open_tab(f"served/#{tab.page.url.partition('#')[2]}", beside=tab)
    expect(other.answers).to_have_count(2)
    tab.button("Regenerate").first.click()
    expect(other.answers.first).to_contain_text("1 / 2")
    expect(other.questions).to_have_text(["First", "Second"])


def test_where_storage_is_blocked_it_says_so_and_still_chats(open_tab):
    tab = open_tab(before="indexedDB.open = () => { throw new DOMException('', 'SecurityError') }")
    tab.ask("Hi")
    expect(tab.answer_text).to_have_text("Hello from the model.")
    expect(tab.notices).to_contain_text("Chats are not being saved")
