"""Hatch's build hook: puts the built site in the wheel, so an installed webmoe needs no Node."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SiteHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return  # a checkout builds its site with scripts/bundle
        sys.path.insert(0, self.root)
        from bundler.site import build_site, engine_folder

        self._scratch = tempfile.TemporaryDirectory()
        site = Path(self._scratch.name)
        build_site(site)
        build_data["force_include"] |= {
            str(site): "webmoe/static",
            f"{engine_folder(site)}/runtime": "webmoe/runtime",
            f"{self.root}/wgsl": "webmoe/wgsl",
        }
