"""`webmoe ask`: one answer from the engine in a headless browser. Only it goes to stdout."""

import sys
from pathlib import Path
from typing import Any

from tqdm import tqdm

from webmoe.cli.headless import TERMINAL_PAGE, Event, drive
from webmoe.cli.models import LocalModel
from webmoe.cli.terminal import show

PHASES = {"weights": "Loading the model", "prefill": "Reading the prompt"}


async def ask(
    browser: str, site: Path, model: LocalModel, options: dict[str, Any], request: dict[str, Any]
) -> None:
    """`options` are those of `load` in JavaScript, and `request` is a chat request."""
    job = {"task": "ask", "path": model.url_path, "options": options, "request": request}
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    async with drive(browser, {"": site, **model.mounts}, TERMINAL_PAGE, job) as events:
        with tqdm(desc="Starting", total=1, bar_format=layout, leave=False, disable=None) as bar:
            async for event in events:
                if event["event"] == "chunk":
                    bar.close()
                    _show_chunk(event)
                elif event["event"] == "loaded" and event["software"]:
                    bar.write("No GPU was found, so this runs slowly, on the CPU.", sys.stderr)
                elif event.get("phase") in PHASES:
                    bar.n, bar.total = event["loaded"], event["total"]
                    bar.set_description_str(PHASES[event["phase"]])


def _show_chunk(choice: Event) -> None:
    show(choice["delta"].get("reasoning_content") or "", end="", file=sys.stderr)
    show(choice["delta"].get("content") or "", end="\n" if choice["finish_reason"] else "")
    if choice["finish_reason"] == "length":
        show("(Cut off at --max-tokens, or at the end of the context.)", file=sys.stderr)
