"""Gathers the licences of what the site carries, from the packages that really went in."""

import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from bundler.tools import NODE_MODULES, ROOT

NOTICE_NAME = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
# Compiled into the WebAssembly of those packages, whose own notices leave them out.
EMBEDDED = """\
pyodide contains CPython and its standard library (Python Software Foundation License 2.0,
https://docs.python.org/3/license.html) and Emscripten's runtime (MIT, https://emscripten.org).
Pyodide's source is at https://github.com/pyodide/pyodide.

@wllama/wllama, which only the benchmark loads, contains llama.cpp (MIT, Copyright (c) The ggml
authors, https://github.com/ggml-org/llama.cpp).

A model under models/ has its own licence, which is on its publisher's page.
"""


def write_notices(sources: Iterable[Path], numpy_wheel: Path, out: Path) -> None:
    sections = [("webmoe", (ROOT / "LICENSE").read_text()), ("Contained works", EMBEDDED)]
    sections += map(_npm_notice, sorted({_package_of(path) for path in _from_npm(sources)}))
    with zipfile.ZipFile(numpy_wheel) as wheel:
        names = [name for name in wheel.namelist() if re.search(r"dist-info/licenses/.*\w$", name)]
        sections += [(name, wheel.read(name).decode()) for name in names]
    text = "\n\n".join(
        f"{'=' * 80}\n{title}\n{'=' * 80}\n{body.strip()}" for title, body in sections
    )
    out.write_text(text + "\n", encoding="utf-8")


def _from_npm(sources: Iterable[Path]) -> Iterator[Path]:
    return (path for path in sources if path.is_relative_to(NODE_MODULES))


def _package_of(source: Path) -> Path:
    """The innermost node_modules/NAME or node_modules/@SCOPE/NAME."""
    return next(
        folder
        for folder in source.parents
        if folder.parent.name.startswith("@")
        or (folder.parent.name == NODE_MODULES.name and not folder.name.startswith("@"))
    )


def _npm_notice(package: Path) -> tuple[str, str]:
    about = json.loads((package / "package.json").read_bytes())
    files = sorted(path for path in package.iterdir() if NOTICE_NAME.match(path.name))
    texts = [path.read_text(encoding="utf-8") for path in files if path.is_file()]
    spdx = f"The licence's text is at https://spdx.org/licenses/{about['license']}.html"
    return f"{about['name']} {about['version']} ({about['license']})", "\n\n".join(texts) or spdx
