"""Runs the engine's checks on a real GPU: with all that it offers, and at WebGPU's floor.

scripts/bundle build/site --no-page
python tests/harness/real_gpu.py write build/checks      # needs the dev dependencies
python tests/harness/real_gpu.py run build/checks --site build/site    # a browser and aiohttp
"""

import argparse
import asyncio
import json
import re
import sys
import tempfile
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path[:1] = [str(TESTS), str(TESTS.parent / "py")]

from engine_cases import CASES  # noqa: E402
from harness.mounts import CHECKS_PAGE, checks_mounts  # noqa: E402
from webmoe.cli.browser import find_browser  # noqa: E402
from webmoe.cli.headless import drive  # noqa: E402

FEATURES = {"all": {}, "floor": {"gpu_features": []}}
TRACEBACK_CHARACTERS = 900


async def run_share(cases, features, mounts, options):
    """In a browser of its own. Gives the number that passed."""
    configure = ["checks.engines:configure", json.dumps(["/files/", FEATURES[features]])]
    # Before each, since a call that hangs costs the worker its state.
    calls = [
        call for case in cases for call in (configure, [case.target, json.dumps(case.arguments)])
    ]
    job, waiting, passed = {"calls": calls, "seconds": options.call_timeout}, iter(cases), 0
    async with drive(find_browser(options.browser), mounts, CHECKS_PAGE, job) as events:
        async for event in events:
            if event.get("target") == configure[0]:
                started = time.monotonic()
            elif event["event"] == "answer":
                label = f"[{features}] {next(waiting).name} ({time.monotonic() - started:.0f} s)"
                passed += "error" not in event
                if "error" in event:
                    print(f"FAILED {label}\n{event['error'][-TRACEBACK_CHARACTERS:]}", flush=True)
                elif options.verbose:
                    print(f"passed {label} {event['resultJson']:.200}", flush=True)
    return passed


async def run(cases, options, scratch):
    ready = [case for case in cases if (options.folder / f"{case.file}.npz").exists()]
    mounts = checks_mounts(options.site, scratch) | {"files": options.folder}
    size = -(-len(ready) // options.browsers) or 1
    shares = [ready[start : start + size] for start in range(0, len(ready), size)]
    modes = options.features or FEATURES
    runs = [run_share(share, features, mounts, options) for features in modes for share in shares]
    passed, total = sum(await asyncio.gather(*runs)), len(ready) * len(modes)
    print(f"{passed} of {total} passed; {len(cases) - len(ready)} cases left out for want of files")
    return 0 < passed == total


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["write", "run"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("-k", default="", help="only the cases whose names match this expression")
    parser.add_argument("--site", type=Path, default=Path("build/site"))
    parser.add_argument("--features", action="append", choices=FEATURES, help="default: both")
    parser.add_argument("--browser")
    parser.add_argument("--browsers", type=int, default=1, help="at once, for each of --features")
    parser.add_argument("--call-timeout", type=float, default=180, help="seconds for one case")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    cases = [case for case in CASES if re.search(options.k, case.name)]
    if options.step == "write":
        import engine_files

        options.folder.mkdir(parents=True, exist_ok=True)
        for case in cases:
            engine_files.write(case.file, options.folder)
        return
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if asyncio.run(run(cases, options, Path(scratch))) else 1)


if __name__ == "__main__":
    main()
