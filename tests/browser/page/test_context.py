"""Attachments, and what happens when a chat outgrows the context. A word is a token."""

from playwright.sync_api import expect


def pdf_of(tab, html):
    page = tab.page.context.new_page()
    page.set_content(html)
    pdf = page.pdf()
    page.close()
    return pdf


def test_text_and_pdf_files_show_their_cost_and_reach_the_model(tab):
    pages = '<p style="break-after: page">First page here</p><p>Second page</p>'
    tab.attach({"report.pdf": pdf_of(tab, pages)})
    tab.drop({"notepad.txt": "Größe ist\r\nwichtig".encode("utf-16")})
    expect(tab.page.locator(".attachment", has_text="report.pdf")).to_contain_text("5 tokens")
    expect(tab.page.locator(".attachment", has_text="notepad.txt")).to_contain_text("3 tokens")
    tab.ask("Sum up")
    prompt = tab.calls("create")[0]["messages"][-1]["content"]
    for part in ("report.pdf", "First page here", "Second page", "Größe ist", "Sum up"):
        assert part in prompt


def test_text_that_holds_a_replacement_character_is_still_text(tab):
    tab.attach({"a.log": "caf\ufffd".encode("utf-8-sig"), "b.log": "\ufeffné".encode("utf-16-be")})
    expect(tab.button("Remove b.log")).to_be_visible()
    tab.ask("Why?")
    prompt = tab.calls("create")[0]["messages"][-1]["content"]
    assert "\ncaf\ufffd\n" in prompt and "\nné\n" in prompt


def test_a_japanese_pdf_that_names_its_character_map_is_read(tab):
    text = f"BT /F 12 Tf 9 9 Td <{'日本語'.encode('utf-16-be').hex()}> Tj ET"
    font = (
        "<< /Type /Font /Subtype /Type0 /Encoding /UniJIS-UCS2-H /DescendantFonts [<< /Subtype "
        "/CIDFontType0 /CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) /Supplement 2 >> "
        "/FontDescriptor << /FontName /HeiseiMin-W3 /Flags 6 >> >>] >>"
    )
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /Contents 4 0 R /Resources << /Font << /F {font} >> >> >>",
        f"<< /Length {len(text)} >>\nstream\n{text}\nendstream",
    ]
    body = "".join(f"{n} 0 obj\n{source}\nendobj\n" for n, source in enumerate(objects, 1))
    tab.attach({"a.pdf": f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode()})
    expect(tab.button("Remove a.pdf")).to_be_visible()
    tab.ask("Translate")
    assert "日本語" in tab.calls("create")[0]["messages"][-1]["content"]


def test_a_file_with_no_text_is_refused_before_sending(tab):
    drawing = '<div style="border: 9px solid; height: 99px"></div>'
    for name, content, cause in [
        ("scan.pdf", pdf_of(tab, drawing), "scan.pdf has no text in it"),
        ("broken.pdf", b"%PDF-1.7 and no more", "broken.pdf could not be read as a PDF"),
        ("photo.png", b"\x89PNG\r\n\x1a\n\0\0", "photo.png is neither a PDF nor UTF-8 text"),
        ("latin.txt", "café".encode("latin-1"), "latin.txt is neither a PDF nor UTF-8 text"),
        ("empty.txt", b"\n", "empty.txt is empty"),
        ("huge.txt", b"a" * 8_000_001, "huge.txt is larger than 8.0 MB"),
    ]:
        tab.attach({name: content})
        expect(tab.alert).to_contain_text(cause)
    expect(tab.page.locator(".attachment")).to_have_count(0)


def test_an_attachment_beyond_the_context_is_held_back_and_a_longer_context_offered(tab):
    tab.attach({"book.txt": b"word " * 5000})
    expect(tab.alert).to_contain_text("too long")
    tab.message_box.fill("Sum up")
    tab.message_box.press("Enter")
    tab.button("Lengthen the context to 8,192 tokens").click()
    expect(tab.message_box).to_have_value("Sum up")
    assert tab.calls("create") == []
    tab.ask("Sum up")
    expect(tab.answer_text).to_have_text("Hello from the model.")
    assert tab.calls("load")[-1]["contextLength"] == 8192


def test_no_longer_context_is_offered_where_none_fits_the_gpu(tab):
    tab.script(inspection={"minimumGpuBytes": 9e9})
    tab.attach({"book.txt": b"word " * 5000})
    tab.wait_for("script.calls.at(-1).method === 'inspect'")
    expect(tab.alert.get_by_role("button")).to_have_text(["Dismiss"])
    tab.button("Remove book.txt").click()
    expect(tab.alert).to_have_count(0)


def test_a_full_context_drops_the_oldest_turns_but_not_the_system_prompt_or_files(open_tab):
    tab = open_tab(info={"contextLength": 200}, answer="word " * 40)
    tab.attach({"notes.txt": b"precious notes"})
    expect(tab.button("Send")).to_be_enabled()
    for turn in range(5):
        tab.ask(f"Question{turn}")
    expect(tab.answers.last).to_contain_text("the model did not see the oldest 2 turns")
    expect(tab.questions).to_have_count(5)
    system, *turns = tab.calls("create")[-1]["messages"]
    assert system["role"] == "system"
    assert "precious notes" in turns[0]["content"]
    questions = [message["content"].split()[-1] for message in turns[::2]]
    assert questions == ["Question2", "Question3", "Question4"]


def test_a_message_that_is_still_being_measured_does_not_go_to_another_chat(tab):
    tab.ask("First")
    tab.button("New chat").click()
    tab.script(holdCount=True)
    tab.message_box.fill("Second")
    tab.message_box.press("Enter")
    tab.saved_chats.get_by_text("First").click()
    expect(tab.questions).to_have_text(["First"])
    tab.script(holdCount=False)
    tab.page.wait_for_timeout(300)
    expect(tab.message_box).to_have_value("Second")
    assert tab.questions.count() == 1


def test_editing_removes_a_file_that_proved_too_long_once_the_model_was_there(open_tab):
    tab = open_tab(holdLoad=True)
    tab.attach({"book.txt": b"word " * 5000, "note.txt": b"brief"})
    expect(tab.button("Remove note.txt")).to_be_visible()
    tab.send("Sum up")
    tab.script(holdLoad=False)
    expect(tab.answers.last).to_contain_text("too long")
    tab.button("Edit").click()
    tab.button("Remove book.txt").click()
    tab.page.keyboard.press("Enter")  # the focus has gone to the text
    expect(tab.answer_text).to_have_text("Hello from the model.")
    prompt = tab.calls("create")[0]["messages"][-1]["content"]
    assert "brief" in prompt and "book.txt" not in prompt
