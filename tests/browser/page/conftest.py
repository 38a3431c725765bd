"""Publishes the chat page as GitHub Pages would, and opens it in tabs that are watched."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from harness.servers import serving
from page.chat_tab import WIDE, WITHOUT_SERVICE_WORKER, ChatTab
from page.pages_host import PagesHost, build_scripted_site, bundle_model

PROFILE = {"viewport": WIDE, "reduced_motion": "reduce"}  # with no GPU, animation costs time

expect.set_options(timeout=90_000)


@pytest.fixture(scope="session")
def pages():
    host = PagesHost()
    with serving(host.app) as host.url:
        yield host


@pytest.fixture(scope="session")
def scripted_sites(pages, tmp_path_factory):
    """Over scripted-webmoe.js: "plain" has no model, "bundled" offers one, "served" starts it."""
    plain = pages.sites["plain"] = build_scripted_site(tmp_path_factory.mktemp("plain"))
    for name in ("bundled", "served"):
        pages.sites[name] = shutil.copytree(plain, tmp_path_factory.mktemp(name) / "site")
        bundle_model(pages.sites[name], "models/m.gguf", 8e8, served=name == "served")


@pytest.fixture
def open_tab(new_context, pages, scripted_sites):
    """Opens a path of `pages` in a new profile, or `beside` a tab. No script may throw in it."""
    thrown = []

    def open_(path="served/", *, beside=None, offline_copy=False, before="", context=(), **script):
        profile = beside.page.context if beside else new_context(**PROFILE, **dict(context))
        page = profile.new_page()
        page.on("pageerror", thrown.append)
        page.add_init_script(f"globalThis.script = {json.dumps(script)}; {before}")
        if not offline_copy:
            page.add_init_script(WITHOUT_SERVICE_WORKER)
        tab = ChatTab(page)
        page.goto(pages.url + path)
        return tab

    yield open_
    assert thrown == []


@pytest.fixture
def tab(open_tab):
    """The page with a scripted model loaded."""
    tab = open_tab()
    tab.wait_until_ready()
    return tab
