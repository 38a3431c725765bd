"""Lays out the site.

    index.html, app/     the chat page
    webmoe.js            the library, which starts the worker in the engine folder
    engine-HASH/         the worker, Pyodide, our Python, and what Python loads on first use
    build.json           the engine folder's name, for pages that are not bundled

Names carry a hash of their content, so a browser never mixes the files of two builds.
"""

import hashlib
import json
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path

from bundler.tools import NODE_MODULES, ROOT, call_node, define, esbuild, pyodide_wheel, sources_of

WEB = ROOT / "web"
PACKAGE = ROOT / "py" / "webmoe"
NUMPY_VERSION = "2.6.0"
PYODIDE_FILES = ("pyodide.asm.wasm", "python_stdlib.zip")


def build_engine(site: Path) -> set[Path]:
    """Write the engine folder and webmoe.js. Returns the JavaScript sources that went in."""
    engine = site / "engine"
    sources = esbuild([WEB / "worker.js", WEB / "boot.js"], engine)
    sources |= esbuild(sorted((WEB / "runtime").glob("*.js")), engine / "runtime")
    for name in PYODIDE_FILES:
        shutil.copy(NODE_MODULES / "pyodide" / name, engine)
    shutil.copy(pyodide_wheel("numpy", NUMPY_VERSION), engine / "numpy.zip")
    with zipfile.ZipFile(engine / "webmoe.zip", "w") as archive:
        for name, path in _package_files():
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes(), zipfile.ZIP_DEFLATED)

    engine = engine.rename(site / f"engine-{_digest(engine)}")
    (site / "build.json").write_text(json.dumps({"engine": f"{engine.name}/"}))
    shutil.copy(WEB / "webmoe.d.ts", site)
    return sources | esbuild([WEB / "webmoe.js"], site, define("ENGINE_FOLDER", f"{engine.name}/"))


def build_page(site: Path) -> set[Path]:
    """Write the chat page. Returns the JavaScript sources that went in."""
    return sources_of(call_node(WEB / "app" / "bundle.mjs", "bundlePage", str(site)))


def build_service_worker(site: Path) -> None:
    """Comes last, for it lists every other file."""
    call_node(WEB / "app" / "bundle.mjs", "bundleServiceWorker", str(site))


def _package_files() -> Iterator[tuple[str, Path]]:
    """What the browser needs of the Python package, by its name in an archive."""
    for path in sorted(PACKAGE.rglob("*.py")):
        if not path.is_relative_to(PACKAGE / "cli"):
            yield path.relative_to(PACKAGE.parent).as_posix(), path
    for path in _files(ROOT / "wgsl"):
        yield f"webmoe/{path.relative_to(ROOT).as_posix()}", path


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in _files(folder):
        digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:10]
