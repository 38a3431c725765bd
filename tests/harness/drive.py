"""Runs checks on a machine that has only a browser, Python and aiohttp: for real GPUs.

scripts/bundle build/site --no-page
python tests/harness/drive.py --site build/site 'checks.kernels:matvec' '["q4_0"]'
"""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path[:1] = [str(TESTS), str(TESTS.parent / "py")]

from harness.mounts import CHECKS_PAGE, checks_mounts  # noqa: E402
from webmoe.cli.browser import find_browser  # noqa: E402
from webmoe.cli.headless import drive  # noqa: E402

PRINTED_CHARACTERS = 2000


def pair_calls(words):
    """Each target is followed by a JSON list of its arguments, or by the next target."""
    calls = []
    for word in words:
        if word.startswith("["):
            calls[-1][1] = json.dumps(json.loads(word))
        else:
            calls.append([word, "[]"])
    return calls


async def run(options, scratch):
    mounts = checks_mounts(options.site, scratch)
    if options.files:
        mounts["files"] = options.files
    job = {"calls": pair_calls(options.calls), "seconds": options.call_timeout}
    answers = []
    started = time.monotonic()
    async with (
        asyncio.timeout(options.timeout),
        drive(find_browser(options.browser), mounts, CHECKS_PAGE, job) as events,
    ):
        async for event in events:
            if event["event"] == "log":
                print(event["text"], flush=True)
                continue
            answer = {"target": event["target"], "arguments": json.loads(event["argumentsJson"])}
            if "error" in event:
                answer["error"] = event["error"]
                outcome = f"FAILED\n{event['error']}"
            else:
                answer["result"] = json.loads(event["resultJson"])
                outcome = f"-> {event['resultJson'][:PRINTED_CHARACTERS]}"
            call = f"{event['target']} {event['argumentsJson'][:200]}"
            print(f"[{time.monotonic() - started:.1f} s] {call} {outcome}", flush=True)
            answers.append(answer)
            if options.out:
                options.out.write_text(json.dumps(answers))
    return all("result" in answer for answer in answers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", nargs="+", help="MODULE:FUNCTION ['JSON list of arguments'] ...")
    parser.add_argument("--browser")
    parser.add_argument("--site", type=Path, required=True)
    parser.add_argument("--files", type=Path, help="a folder to serve at /files/")
    parser.add_argument("--out", type=Path, help="all answers so far, as JSON")
    parser.add_argument("--timeout", type=float, default=540, help="seconds for the whole run")
    parser.add_argument("--call-timeout", type=float, default=180, help="seconds for one call")
    with tempfile.TemporaryDirectory() as scratch:
        passed = asyncio.run(run(parser.parse_args(), Path(scratch)))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
