"""Compares decoding through the chat page with the bare API. Needs only a browser and aiohttp.

scripts/bundle build/site
WEBMOE_SITE=build/site PYTHONPATH=py:tests python -m page.decode_speed MODEL.gguf
"""

import argparse
import asyncio
import json
import statistics
import tempfile
from pathlib import Path

from webmoe.cli.browser import find_browser
from webmoe.cli.headless import drive
from webmoe.cli.models import find_model
from webmoe.cli.site import DESCRIPTION, find_site

HERE = Path(__file__).resolve().parent


async def compare(options, scratch):
    model = find_model(options.model)
    description = scratch / DESCRIPTION
    description.write_text(json.dumps({"model": model.description(), "served": True}))
    mounts = {
        "": find_site(),
        **model.mounts,
        DESCRIPTION: description,
        "page": HERE,
        "driven.js": HERE.parent.parent / "web" / "driven.js",
    }
    sampling = {"max_tokens": options.tokens, "seed": 1}
    job = {"modelUrl": model.description()["url"], "sampling": sampling, "repeats": options.repeats}
    speeds = {"bare": [], "page": []}
    async with drive(find_browser(), mounts, "page/decode-speed.html", job) as events:
        async for answer in events:
            speeds[answer["way"]].append(answer["tokens"] / answer["seconds"])
            print("{way}: {tokens} tokens in {seconds:.3f} s".format(**answer), flush=True)
    bare, page = map(statistics.median, speeds.values())
    print(f"Bare API {bare:.1f} tokens/s, page {page:.1f} tokens/s: {page / bare:.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--tokens", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(compare(parser.parse_args(), Path(folder)))
