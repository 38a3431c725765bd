"""What a server needs to offer so that checks.html runs."""

import shutil
from pathlib import Path

HARNESS = Path(__file__).resolve().parent
CHECKS_PAGE = "harness/checks.html"


def checks_mounts(site, scratch):
    archive = shutil.make_archive(str(scratch / "checks"), "zip", HARNESS.parent, "checks")
    return {
        "": site,
        "harness": HARNESS,
        "harness/checks.zip": Path(archive),
        "harness/driven.js": HARNESS.parent.parent / "web" / "driven.js",
    }
