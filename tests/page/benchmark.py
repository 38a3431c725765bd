"""Measures what the chat page costs: bytes until it is usable, and its longest tasks.

PYTHONPATH=.:py:tests .venv/bin/python -m page.benchmark [SHAPE ...]
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from bundler.site import build_engine, build_page
from harness.servers import serving
from page.chat_tab import WIDE, WITHOUT_SERVICE_WORKER, ChatTab, archive_of
from page.pages_host import PagesHost, build_scripted_site, bundle_model
from webmoe.cli.browser import QUIET_FLAGS, find_browser

ANSWER_TOKENS = 10_000
EARLIER_MESSAGES = 200
PROSE = "Each **token** passes a *router*, which picks `k` of the experts to work on it. "
CODE = "    total = sum(weight * expert(x) for weight, expert in chosen)  # rank order\n"
TABLE_HEAD = "| Layer | Experts | Note |\n|---|--:|---|\n"
TABLE_ROW = "| 12 | 128 | mostly **resident** today |\n"
MIXED = (
    f"## Routing\n\n{PROSE * 4}\n\n- First, $p_i = e^{{x_i}} / Z$\n- Then the top few\n\n"
    f"```python\n{CODE * 6}```\n\n{TABLE_HEAD}{TABLE_ROW * 3}\n$$y = \\sum_i p_i E_i(x)$$\n\n"
)
SHAPES = {  # an opening, and what repeats after it
    "mixed": ("", MIXED),
    "code": ("```python\n", CODE),
    "list": ("", f"- {PROSE}\n"),
    "table": (TABLE_HEAD, TABLE_ROW),
    "paragraph": ("", PROSE),
}
# Playwright's own searches of the page would be its longest tasks.
UNTIL_ANSWERED = """() => new Promise((resolve) => setInterval(() => {
  const status = document.querySelector("p[role=status]").textContent;
  if (status.startsWith("Answer:")) setTimeout(resolve, 1000);
}, 500))"""


def bytes_until_usable(browser, host, url):
    """All that the page asks for outside the engine's folder, which it does not wait for."""
    page = browser.new_page(viewport=WIDE)
    page.add_init_script(WITHOUT_SERVICE_WORKER)
    page.goto(f"{url}real/")
    page.get_by_text("This browser can").first.wait_for()
    page.evaluate("document.fonts.ready.then(() => {})")
    page.wait_for_timeout(2000)  # for what loads once the page is on screen
    page.close()
    names = {path.removeprefix("/real/") or "index.html" for path in host.requests}
    files = [host.sites["real"] / name for name in names if not name.startswith("engine-")]
    return sum(len(gzip.compress(path.read_bytes())) for path in files)


def longest_tasks(browser, url, shape):
    """Milliseconds of the page's longest task while it streams: by the clock, and on the CPU."""
    opening, unit = SHAPES[shape]
    page = browser.new_page(viewport=WIDE)
    page.add_init_script(WITHOUT_SERVICE_WORKER)
    page.goto(f"{url}scripted/")
    tab = ChatTab(page)
    tab.import_chats(archive_of("Long", ["And then?", MIXED] * (EARLIER_MESSAGES // 2)))
    tab.button("Long").click()
    expect(page.locator(".message")).to_have_count(EARLIER_MESSAGES, timeout=120_000)
    tab.script(answer=opening + unit * -(-ANSWER_TOKENS // len(unit.split())))
    tab.message_box.fill("Go on")
    browser.start_tracing(page=page, categories=["toplevel", "__metadata"])
    page.keyboard.press("Enter")
    page.evaluate(UNTIL_ANSWERED)
    events = json.loads(browser.stop_tracing())["traceEvents"]
    page.close()
    named = (event for event in events if event.get("args", {}).get("name") == "CrRendererMain")
    threads = {(event["pid"], event["tid"]) for event in named}
    tasks = [event for event in events if (event["pid"], event["tid"]) in threads]
    return [max(task.get(clock, 0) for task in tasks) / 1000 for clock in ("dur", "tdur")]


def main(scratch, shapes):
    host = PagesHost()
    host.sites = {"real": scratch / "real", "scripted": scratch / "scripted"}
    host.sites["scripted"].mkdir()
    bundle_model(build_scripted_site(host.sites["scripted"]), "model.gguf", 8e8, served=True)
    with serving(host.app) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(), args=QUIET_FLAGS)
        if not shapes:
            build_engine(host.sites["real"])
            build_page(host.sites["real"])
            print(f"Until usable: {bytes_until_usable(browser, host, url) / 1000:.0f} kB gzipped")
        for shape in shapes or SHAPES:
            wall, cpu = longest_tasks(browser, url, shape)
            print(f"Longest task, {shape}: {wall:.0f} ms ({cpu:.0f} ms on the CPU)", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1:])
