"""The real Granite answers on the page that `webmoe serve` serves."""

import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from bundler.tools import ROOT
from page.chat_tab import WIDE, ChatTab

SLOW_MILLISECONDS = 900_000  # a software GPU takes seconds for each token


@pytest.fixture
def served_url(site_folder):
    command = [sys.executable, "-m", "webmoe.cli", "serve", "--port=0", "--no-open"]
    environment = {**os.environ, "WEBMOE_SITE": str(site_folder), "PYTHONPATH": str(ROOT / "py")}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def test_granite_answers_as_transformers_does(
    served_url, browser_type, browser_type_launch_args, tmp_path
):
    # A profile on disk, as a visitor has: a private one would keep the model in memory.
    options = {**browser_type_launch_args, "viewport": WIDE}
    with browser_type.launch_persistent_context(tmp_path, **options) as profile:
        tab = ChatTab(profile.pages[0])
        tab.page.goto(served_url)
        tab.change_settings({"Temperature": 0, "Longest answer": 4})
        tab.send("Why is the sky blue during the day but red at sunset?")
        ended = tab.button("Regenerate").or_(tab.alert)
        expect(ended.first).to_be_visible(timeout=SLOW_MILLISECONDS)

        assert tab.alert.all_text_contents() == []
        # In float32, transformers picks each of these tokens by a margin of 2.7 or more.
        expect(tab.answer_text).to_have_text("The sky appears blue")
        expect(tab.panel).to_contain_text("24 layers × 32 experts")
        expect(tab.panel).to_contain_text(f"Just used {24 * 8}")
