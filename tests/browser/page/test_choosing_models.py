"""The first visit, and each turn that getting a model can take, with a scripted engine."""

import re

import pytest
from playwright.sync_api import expect

from page.chat_tab import PHONE

PIXEL = """(canvas, [x, y]) => {
  const { data } = canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1);
  return `rgb(${data.slice(0, 3).join(", ")})`;
}"""


def test_the_catalogue_gives_sizes_and_fit_with_the_bundled_model_first(open_tab):
    tab = open_tab("bundled/")
    expect(tab.page.get_by_text("can run it, on Example Graphics 9000")).to_be_visible()
    expect(tab.model_row("").first).to_contain_text(re.compile("Bundled.*800 MB.*Fits whole"))
    expect(tab.model_row("gpt-oss")).to_contain_text(re.compile("12.1 GB.*Fits, partly on disk"))
    tab.panel.get_by_label("Memory budget").select_option("1.0 GB")
    expect(tab.model_row("gpt-oss")).to_contain_text(re.compile(r"Needs [\d.]+ GB of GPU memory"))
    assert tab.page.evaluate("script.calls") == []
    tab.ask("Hi")
    assert tab.calls("load")[0]["source"].endswith("/bundled/models/m.gguf")


def test_a_link_that_names_a_model_contacts_no_one_until_a_click(open_tab):
    tab = open_tab("served/?model=owner/huge-GGUF", info={"onDemand": False})
    expect(tab.page.get_by_text("owner/huge-GGUF")).to_be_visible()
    assert tab.page.evaluate("script.calls") == []
    tab.button("See what it needs").click()
    expect(tab.dialog).to_contain_text("Download800 MB")
    expect(tab.dialog.get_by_label("Download all of it first")).to_be_checked()
    assert tab.calls("load") == []
    tab.dialog.get_by_label("Start sooner").check()
    tab.button("Download 800 MB").click()
    tab.wait_until_ready()
    load = {"method": "load", "source": "owner/huge-GGUF", "fetch": "on-demand"}
    assert tab.calls("load") == [load]


def test_a_message_sent_with_no_model_waits_for_one_of_a_repositorys_files(open_tab):
    choices = [{"name": f"m-{kind}.gguf", "url": kind, "sizeBytes": 2e9} for kind in ("Q4", "Q8")]
    tab = open_tab("plain/", inspectError={"message": "Several.", "choices": choices})
    tab.send("Early")
    tab.add_model("owner/repository")
    tab.button("Back").click()
    tab.button("Add").click()
    expect(tab.model_row("2.0 GB")).to_have_count(2)
    tab.script(inspectError=None)
    tab.model_row("m-Q8").click()
    tab.button("Download 800 MB").click()
    expect(tab.answer_text).to_have_text("Hello from the model.")
    assert tab.calls("load")[0]["source"] == "Q8"


def test_a_model_that_does_not_fit_waits_for_a_larger_budget(open_tab):
    tab = open_tab("plain/", inspection={"minimumGpuBytes": 5e9, "residentGpuBytes": 9e9})
    tab.model_row("Qwen3").click()
    expect(tab.dialog).to_contain_text("Needs 5.0 GB; the budget is 4.0 GB")
    expect(tab.button("Download 800 MB")).to_be_disabled()
    tab.dialog.get_by_label("Memory budget").select_option("6.0 GB")
    tab.button("Download 800 MB").click()
    tab.wait_until_ready()
    assert tab.calls("load")[0]["gpuMemory"] == 6e9


def test_a_full_disk_offers_fetching_on_demand_and_says_what_that_reveals(open_tab):
    tab = open_tab(loadError={"code": "storage-full", "message": "No room."})
    expect(tab.alert).to_contain_text(re.compile("No room.*can tell the host"))
    tab.script(loadError=None)
    tab.button("Fetch on demand").click()
    tab.wait_until_ready()
    assert tab.calls("load")[-1]["fetch"] == "on-demand"


def test_loading_can_be_paused_resumed_and_cancelled(open_tab):
    tab = open_tab(holdLoad=True, progress={"phase": "weights", "loaded": 1e8, "total": 9e8})
    expect(tab.download).to_contain_text("100 MB of 900 MB")
    tab.script(progress={"phase": "waiting", "message": "The host is busy."})
    expect(tab.download).to_contain_text(re.compile("100 MB of 900 MB.*The host is busy."))
    tab.button("Pause").click()
    expect(tab.download).to_contain_text("Paused")
    tab.button("Resume").click()
    expect(tab.download).not_to_contain_text("Paused")
    tab.button("Cancel").click()
    expect(tab.button("Choose a model")).to_be_visible()
    assert len(tab.calls("load")) == 2


def test_the_next_visit_starts_the_same_model_unless_its_download_was_paused(open_tab):
    tab = open_tab("bundled/", download={"state": "running", "loaded": 1e8, "total": 8e8})
    tab.model_row("Start here").click()
    tab.wait_until_ready()
    tab.page.reload()
    tab.wait_until_ready()
    tab.button("Pause").click()
    tab.page.reload()
    expect(tab.page.get_by_text("Your first message starts")).to_be_visible()
    assert tab.calls("load") == []


def test_a_site_never_starts_the_model_of_its_neighbour_or_its_predecessor(open_tab, pages):
    pages.sites["renewed"] = pages.sites["neighbour"] = pages.sites["bundled"]
    first = open_tab("renewed/")
    first.ask("Hi")
    for _ in range(2):
        tab = open_tab("neighbour/", beside=first)
        expect(tab.page.get_by_text("Your first message starts")).to_be_visible()
    open_tab("renewed/", beside=first).wait_until_ready()
    pages.sites["renewed"] = pages.sites["plain"]
    for _ in range(2):
        tab = open_tab("renewed/", beside=first)
        tab.wait_for("document.body.textContent.includes('Fits whole')")
        assert tab.calls("load") == []


def test_a_model_from_a_link_is_named_without_its_escapes(open_tab):
    tab = open_tab("plain/")
    tab.add_model("https://a.example/%C3%A9%20+5%.gguf?k")
    expect(tab.dialog).to_contain_text("é +5%")


def test_a_failed_download_can_be_resumed(open_tab):
    tab = open_tab(
        download={"state": "failed", "loaded": 1e8, "total": 8e8, "error": "No network."}
    )
    expect(tab.alert).to_contain_text("No network.")
    tab.button("Resume").click()
    expect(tab.download).to_contain_text("100 MB of 800 MB")


def test_the_next_visit_asks_before_it_downloads_a_model_afresh(open_tab):
    first = open_tab("plain/")
    first.model_row("Qwen3").click()
    first.button("Download 800 MB").click()
    first.wait_until_ready()
    tab = open_tab("plain/", beside=first, isCached=False)
    expect(tab.dialog).to_contain_text(re.compile("Qwen3.*Download800 MB"))
    expect(tab.dialog).to_contain_text("must be downloaded again")
    assert [call["requireCached"] for call in tab.calls("load")] == [True]
    tab.button("Download 800 MB").click()
    tab.wait_until_ready()


def test_a_served_model_starts_at_each_visit_whatever_is_cached(tab, open_tab):
    open_tab(beside=tab, isCached=False).wait_until_ready()


def test_a_deleted_model_does_not_start_at_the_next_visit(open_tab):
    first = open_tab("bundled/")
    first.model_row("Start here").click()
    first.wait_until_ready()
    url = first.calls("load")[0]["source"]
    cached = [{"id": "v1-0", "name": "Bundled", "url": url, "sizeBytes": 8e8, "complete": True}]
    linked = open_tab("bundled/?model=owner/other", beside=first, cached=cached)
    linked.panel.get_by_role("button", name="Delete").click()
    linked.button("Delete").click()
    expect(linked.panel).not_to_contain_text("Storage")
    tab = open_tab("bundled/", beside=first)
    expect(tab.page.get_by_text("Your first message starts")).to_be_visible()
    assert tab.calls("load") == []


@pytest.mark.parametrize("noticed_by", ["download", "answer"])
def test_a_file_that_is_replaced_in_mid_download_is_offered_again(open_tab, noticed_by):
    tab = open_tab("plain/")
    tab.model_row("Qwen3").click()
    tab.button("Download 800 MB").click()
    tab.wait_until_ready()
    if noticed_by == "download":
        failed = {"state": "failed", "error": "Replaced.", "errorCode": "file-changed"}
        tab.script(isCached=False, download={**failed, "loaded": 1e8, "total": 8e8})
        tab.button("Load again").click()
    else:
        tab.script(isCached=False, answerError={"code": "file-changed", "message": "Replaced."})
        tab.send("Hi")
    expect(tab.dialog).to_contain_text(re.compile("Qwen3.*Download800 MB"))


def test_a_paused_download_stays_paused_when_the_context_changes(open_tab):
    tab = open_tab(download={"state": "running", "loaded": 1e8, "total": 8e8})
    tab.wait_until_ready()
    tab.button("Pause").click()
    tab.change_settings({"Context length": "8,192 tokens"})
    tab.wait_for("script.calls.some((call) => call.contextLength === 8192)")
    tab.wait_until_ready()
    expect(tab.download).to_contain_text("Paused")
    assert tab.calls("load")[-1]["backgroundDownload"] is False


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_expert_map_colours_each_expert_as_its_legend_says(tab, theme):
    tab.page.emulate_media(color_scheme=theme)
    legend = ["Just used 192", "On the GPU 384", "On disk 192", "Not downloaded 192"]
    expect(tab.panel.locator(".legend li")).to_have_text(legend)
    expect(tab.panel).to_contain_text(re.compile("Hit rate93%Fetched800 MB"))
    canvas = tab.panel.get_by_role("img", name="Expert map")
    canvas.hover(position={"x": 22, "y": 4})
    expect(tab.panel).to_contain_text("Layer 0, expert 2: On disk")
    colours = [canvas.evaluate(PIXEL, [(expert + 0.4) / 32, 0.4 / 24]) for expert in range(4)]
    assert len(set(colours)) == 4
    for swatch, colour in zip(tab.panel.locator(".swatch").all(), colours, strict=True):
        expect(swatch).to_have_css("background-color", colour)


def test_names_the_gpu_and_says_how_to_get_another(tab):
    expect(tab.panel).to_contain_text("Example Graphics 9000")
    tab.panel.get_by_text("Not the GPU you expected?").click()
    expect(tab.panel.get_by_text("set the browser to High performance")).to_be_visible()


def test_the_budget_changes_without_loading_again_unless_it_is_too_small(tab):
    budget = tab.panel.get_by_label("Memory budget")
    budget.select_option("2.0 GB")
    budget.select_option("500 MB")
    expect(tab.notices).to_contain_text("It needs 1 GB.")
    expect(budget).to_have_value("2.0 GB")
    budget.select_option("Auto")
    expect(budget).to_contain_text("Auto (4.0 GB)")
    assert [call["bytes"] for call in tab.calls("setGpuMemory")] == [2e9, 5e8, 4e9]
    assert len(tab.calls("load")) == 1


def test_a_budget_that_waits_for_its_turn_outlasts_a_reload_of_the_model(tab):
    tab.script(holdBudget=True)
    tab.panel.get_by_label("Memory budget").select_option("2.0 GB")
    tab.change_settings({"Context length": "8,192 tokens"})
    tab.wait_for("script.calls.some((call) => call.contextLength === 8192)")
    tab.ask("Hi")
    expect(tab.panel.get_by_label("Memory budget")).to_have_value("2.0 GB")
    expect(tab.notices).not_to_contain_text("unloaded")


def test_each_tab_shows_the_budget_that_it_uses_and_the_last_choice_is_kept(tab, open_tab):
    other = open_tab(beside=tab)
    other.wait_until_ready()
    tab.panel.get_by_label("Memory budget").select_option("2.0 GB")
    other.wait_for("localStorage['webmoe.v1.gpuMemory']")
    other.ask("Hi")
    expect(other.panel.get_by_label("Memory budget")).to_have_value("Auto (4.0 GB)")
    other.page.reload()
    other.wait_until_ready()
    assert other.calls("load")[-1]["gpuMemory"] == 2e9


def test_a_change_of_budget_in_mid_load_is_no_consent_to_a_download(open_tab):
    first = open_tab("bundled/")
    first.ask("Hi")
    tab = open_tab("bundled/", beside=first, holdLoad=True)
    tab.wait_for("script.calls.some(({ method }) => method === 'load')")
    tab.panel.get_by_label("Memory budget").select_option("2.0 GB")
    tab.script(holdLoad=False)
    tab.wait_until_ready()
    assert [call.get("requireCached") for call in tab.calls("load")] == [True, True]


@pytest.mark.parametrize(("second", "kept"), [("750 MB", "Auto"), ("2.0 GB", "2.0 GB")])
def test_a_refused_budget_gives_way_to_the_one_in_force(tab, second, kept):
    budget = tab.panel.get_by_label("Memory budget")
    tab.script(holdBudget=True)
    budget.select_option("500 MB")
    budget.select_option(second)
    tab.script(holdBudget=False)
    expect(tab.notices).to_contain_text("It needs 1 GB.")
    expect(budget.locator(":checked")).to_contain_text(kept)


def test_a_drawer_does_not_hide_why_a_budget_was_refused(tab):
    tab.page.set_viewport_size(PHONE)
    tab.button("Inside the model").click()
    tab.panel.get_by_label("Memory budget").select_option("500 MB")
    expect(tab.dialog).to_contain_text("It needs 1 GB.")


def test_a_refused_deletion_leaves_the_model_loaded(open_tab, pages):
    cached = [{"id": "1", "name": "M", "url": f"{pages.url}served/models/m.gguf", "sizeBytes": 9}]
    tab = open_tab(cached=cached, deleteError={"message": "In another tab."})
    tab.wait_until_ready()
    tab.panel.get_by_role("button", name="Delete").click()
    tab.button("Delete").click()
    expect(tab.notices).to_contain_text("In another tab.")
    tab.wait_until_ready()


def test_a_suggestion_outlasts_a_first_message_and_gives_way_when_declined(open_tab):
    tab = open_tab("bundled/?model=acme/moe")
    tab.button("No thanks").click()
    expect(tab.page.get_by_text("Your first message starts")).to_be_visible()
    tab = open_tab("bundled/?model=acme/moe")
    tab.button("No thanks").wait_for()
    tab.send("Hi")
    expect(tab.dialog).to_contain_text("acme/moe")
