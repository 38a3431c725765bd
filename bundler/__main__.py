"""The command behind scripts/bundle."""

import argparse
import shutil
import tempfile
from pathlib import Path

from bundler.python import PACKAGE
from bundler.site import build_site

parser = argparse.ArgumentParser("scripts/bundle", description="Build the site from this checkout.")
parser.add_argument("out", nargs="?", type=Path, default=PACKAGE / "static")
parser.add_argument("--no-page", action="store_true", help="leave out the chat page")
arguments = parser.parse_args()
out: Path = arguments.out
if out.exists() and any(out.iterdir()) and not (out / "build.json").exists():
    parser.error(f"{out} holds files that are not an earlier build; name an empty folder")

with tempfile.TemporaryDirectory() as scratch:
    site = Path(scratch) / "site"
    build_site(site, with_page=not arguments.no_page)
    shutil.rmtree(out, ignore_errors=True)
    shutil.copytree(site, out)
