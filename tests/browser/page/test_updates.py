"""The installed site, and what happens when a new version of it is published."""

import shutil

from playwright.sync_api import expect

from bundler.site import build_page, build_service_worker
from page.pages_host import bundle_model

CHECK_FOR_UPDATE = """async () => {
  const { installing } = await (await navigator.serviceWorker.ready).update();
  await new Promise((resolve) => { installing.onstatechange = resolve; });
  return installing.state;
}"""


def test_can_be_installed(open_tab):
    tab = open_tab("plain/")
    devtools = tab.page.context.new_cdp_session(tab.page)
    errors = devtools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {error["errorId"] for error in errors} <= {"in-incognito"}
    assert devtools.send("Page.getAppManifest")["manifest"]["startUrl"] == tab.page.url


def test_an_update_is_used_whole_or_not_at_all(open_tab, pages, tmp_path):
    old = pages.sites["changing"] = pages.sites["bundled"]
    new = shutil.copytree(old, tmp_path / "new")
    library = new / "webmoe.js"
    library.write_text(library.read_text().replace("Hello from the model.", "The new version."))
    build_page(new)
    build_service_worker(new)
    bundle_model(new, "models/m.gguf", 8e8)
    half_published = shutil.copytree(new, tmp_path / "half")
    shutil.copy(old / "webmoe.js", half_published)

    tab = open_tab("changing/", offline_copy=True)
    tab.wait_for_offline_copy()
    pages.sites["changing"] = half_published
    assert tab.page.evaluate(CHECK_FOR_UPDATE) == "redundant"
    pages.sites["changing"] = new
    assert tab.page.evaluate(CHECK_FOR_UPDATE) == "installed"

    # The old files are gone from the server, and the old version still runs whole.
    tab.page.reload()
    tab.ask("Which?")
    expect(tab.answer_text.locator("p")).to_have_text("Hello from the model.")
    other = open_tab("changing/", beside=tab, offline_copy=True)
    expect(other.button("Update")).to_be_visible()
    with tab.page.expect_event("load"), other.page.expect_event("load"):
        tab.button("Update").click()
    tab.ask("And now?")
    expect(tab.answer_text).to_have_text("The new version.")
    expect(tab.questions).to_have_count(2)
    tab.wait_for("caches.keys().then((names) => names.length === 1)")


def test_a_site_inside_another_is_not_reloaded_by_its_first_offline_copy(open_tab, pages, tmp_path):
    outer = pages.sites["outer"] = shutil.copytree(pages.sites["plain"], tmp_path / "outer")
    shutil.copytree(pages.sites["bundled"], outer / "inner")
    first = open_tab("outer/", offline_copy=True)
    first.wait_for_offline_copy()
    count_loads = "sessionStorage.loads = Number(sessionStorage.loads ?? 0) + 1"
    tab = open_tab("outer/inner/", beside=first, offline_copy=True, before=count_loads)
    tab.wait_for("navigator.serviceWorker.controller.scriptURL.includes('inner')")
    tab.ask("Hi")
    assert tab.page.evaluate("sessionStorage.loads") == "1"


def test_a_tab_that_was_reloaded_past_its_offline_copy_can_update(open_tab, pages, tmp_path):
    site = pages.sites["forced"] = shutil.copytree(pages.sites["plain"], tmp_path / "site")
    first = open_tab("forced/", offline_copy=True)
    first.wait_for_offline_copy()
    tab = open_tab("forced/", beside=first, offline_copy=True)
    with tab.page.expect_event("load"):
        tab.page.context.new_cdp_session(tab.page).send("Page.reload", {"ignoreCache": True})
    assert tab.page.evaluate("navigator.serviceWorker.controller") is None
    (site / "sw.js").write_text((site / "sw.js").read_text() + "\n// newer")
    assert first.page.evaluate(CHECK_FOR_UPDATE) == "installed"
    with tab.page.expect_event("load"):
        tab.button("Update").click()
    tab.wait_for_offline_copy()
