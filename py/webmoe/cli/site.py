"""Finds the built site that comes with the package."""

import os
from pathlib import Path

from webmoe.errors import WebmoeError

SITE_SETTING = "WEBMOE_SITE"
PACKAGED_SITE = Path(__file__).parent.parent / "static"
DESCRIPTION = "site.json"  # tells the page which model comes with it
MANIFEST = ".webmoe-build.json"  # lists what a build wrote, which is all that the next may remove


def find_site() -> Path:
    site = Path(os.environ.get(SITE_SETTING) or PACKAGED_SITE)
    if not (site / "webmoe.js").is_file():
        raise WebmoeError(
            "no-site",
            f"There is no built site in {site}. In a checkout, run scripts/bundle; or set "
            f"{SITE_SETTING} to one.",
        )
    if (site / MANIFEST).exists():
        raise WebmoeError(
            "no-site",
            f"{site} is from `webmoe build`, and lacks what the command line needs. Unset "
            f"{SITE_SETTING}, or name a site from scripts/bundle.",
        )
    return site
