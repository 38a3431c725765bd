"""Times the weight store on a GGUF file, in a fresh browser profile. docs/storage.md has results.

.venv/bin/python tests/bench_weights.py MODEL.gguf [--throttle]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT), str(ROOT / "py")]

from bundler.site import build_engine  # noqa: E402
from faulty_server import FaultyHost, Link  # noqa: E402
from harness.mounts import checks_mounts  # noqa: E402
from harness.servers import serving  # noqa: E402
from store_fixtures import Tab  # noqa: E402
from webmoe.cli.browser import QUIET_FLAGS, find_browser  # noqa: E402
from webmoe.cli.server import file_app  # noqa: E402

LINK_BYTES_PER_SECOND = 100e6 / 8
ROUND_TRIP_SECONDS = 0.05
PICK_FILE = (
    """(input) => input.files[0] && new BroadcastChannel("file").postMessage(input.files[0])"""
)
AWAIT_FILE = """() => {
    self.channel = new BroadcastChannel("file");
    self.channel.onmessage = ({ data }) => (self.pickedFile = data);
}"""


def measure(tab, name, *arguments):
    return tab.call(f"checks.store_speed:{name}", *arguments, timeout=3600)


def show(title, result):
    figures = (f"{key} {value:.3g}" for key, value in result.items() if type(value) is float)
    print(f"{title}: {', '.join(figures)}", flush=True)


def throttled(tab, host, model):
    url = host.put(model.name, model.read_bytes())
    host.link = Link(LINK_BYTES_PER_SECOND, ROUND_TRIP_SECONDS)
    for fetch in ("in-order", "on-demand"):
        result = measure(tab, "cold_start", url, fetch)
        busy = model.stat().st_size / LINK_BYTES_PER_SECOND / result["seconds"]
        show(f"cold, {fetch}, {result['requests']} requests", result | {"linkBusy": busy})
        tab.forget()


def unthrottled(tab, url, model):
    result = measure(tab, "cold_start", url, None)
    show("cold", result | {"MBs": model.stat().st_size / 1e6 / result["seconds"]})
    show("warm", measure(tab, "warm_start", url))
    tab.forget()
    tab.run_in_worker(AWAIT_FILE)
    tab.page.evaluate("document.body.innerHTML = '<input type=file>'")
    tab.page.set_input_files("input", model)
    tab.page.eval_on_selector("input", PICK_FILE)
    tab.page.wait_for_timeout(200)
    show("local file", measure(tab, "warm_start", None))


def show_peak_memory(context):
    """Linux only."""
    processes = context.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
    for process in processes["processInfo"]:
        status = Path(f"/proc/{process['id']}/status")
        if status.exists():
            peak = status.read_text().split("VmHWM:")[1].split()[0]
            print(f"peak memory of {process['type']}: {int(peak) / 1000:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--throttle", action="store_true", help="100 Mbit/s and 50 ms")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        scratch, host = Path(folder), FaultyHost()
        build_engine(scratch / "site")
        mounts = checks_mounts(scratch / "site", scratch) | {"model.gguf": options.model}
        with serving(host.add_to(file_app(mounts))) as host.url:
            context = playwright.chromium.launch_persistent_context(
                scratch / "profile", executable_path=find_browser(), args=QUIET_FLAGS
            )
            tab = Tab(context, host.url)
            if options.throttle:
                throttled(tab, host, options.model)
            else:
                unthrottled(tab, f"{host.url}model.gguf", options.model)
            show_peak_memory(context)
            context.close()


if __name__ == "__main__":
    main()
