"""Times the weight store on a GGUF file, in a fresh browser profile. docs/storage.md has results.

    .venv/bin/python tests/bench_weights.py MODEL.gguf [--throttle]

The page drives itself: an attached debugger copies every answer, and makes fetching much slower.
"""

import argparse
import asyncio
import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from aiohttp import web

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT), str(ROOT / "py")]

from bundler.site import build_engine  # noqa: E402
from faulty_server import FaultyHost, Link  # noqa: E402
from harness.mounts import CHECKS_PAGE, checks_mounts  # noqa: E402
from webmoe.cli.browser import find_browser  # noqa: E402
from webmoe.cli.headless import drive  # noqa: E402
from webmoe.cli.server import listening  # noqa: E402

LINK_BYTES_PER_SECOND = 100e6 / 8
ROUND_TRIP_SECONDS = 0.05


def peak_renderer_megabytes(scratch):
    """Linux only."""
    peaks = [0]
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = (process / "cmdline").read_text()
            if "--type=renderer" in command and str(scratch) in command:
                peaks.append(int((process / "status").read_text().split("VmHWM:")[1].split()[0]))
    return max(peaks) * 1024 / 1e6


async def run(model, throttle, scratch):
    build_engine(scratch / "site")
    mounts = checks_mounts(scratch / "site", scratch) | {"model.gguf": model}
    host = FaultyHost()
    async with listening(host.add_to(web.Application())) as host.url:
        calls = [("cold_start", ["/model.gguf", None]), ("warm_start", ["/model.gguf"])]
        if throttle:
            host.link = Link(LINK_BYTES_PER_SECOND, ROUND_TRIP_SECONDS)
            content, modes = model.read_bytes(), ("in-order", "on-demand")
            calls = [("cold_start", [host.put(f"{mode}.gguf", content), mode]) for mode in modes]
        encoded = [(f"checks.store_speed:{name}", json.dumps(values)) for name, values in calls]
        job = {"calls": encoded, "seconds": 3600}
        async with drive(find_browser(), mounts, CHECKS_PAGE, job) as events:
            async for event in events:
                if "resultJson" not in event:
                    print(event.get("error") or event["text"])
                    continue
                figures = json.loads(event["resultJson"])
                if throttle:
                    figures["linkBusy"] = figures["MBs"] * 1e6 / LINK_BYTES_PER_SECOND
                figures["tabPeakMB"] = peak_renderer_megabytes(scratch)
                shown = ", ".join(f"{key} {value:.4g}" for key, value in figures.items())
                print(event["target"], event["argumentsJson"], shown, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--throttle", action="store_true", help="100 Mbit/s and 50 ms")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as tempfile.tempdir:
        asyncio.run(run(options.model.resolve(), options.throttle, Path(tempfile.tempdir)))


if __name__ == "__main__":
    main()
