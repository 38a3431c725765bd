"""Lays out the site.

    index.html, app/     the chat page, and sw.js, which keeps it for offline use
    webmoe.js            the library, which starts the worker in the engine folder
    package.json         makes the site a package that npm can install, with webmoe.d.ts
    engine-HASH/         the worker, Pyodide, our Python, and what Python loads on first use
    build.json           the engine folder's name, for pages that are not bundled
    bench/, terminal/    the benchmark, and the page that the command line drives
    webmoe-*.whl         the package for micropip
    NOTICES.txt          the licences of all this

Names carry a hash of their content, so a browser never mixes the files of two builds.
"""

import hashlib
import json
import shutil
from pathlib import Path

from bundler.notices import write_notices
from bundler.python import package_files, project, write_snapshot, write_wheel
from bundler.tools import (
    NODE_MODULES,
    ROOT,
    call_node,
    define,
    esbuild,
    files_under,
    install_npm_packages,
    pyodide_wheel,
    sources_of,
)

WEB = ROOT / "web"
NUMPY_VERSION = "2.6.0"
PYODIDE_FILES = ("pyodide.asm.wasm", "python_stdlib.zip")
TOOL_ENTRIES = {"bench": ["frame.js", "view.js", "view.css"], "terminal": ["main.js"]}


def build_site(site: Path, with_page: bool = True) -> None:
    install_npm_packages()
    sources = build_engine(site) | build_extras(site)
    if with_page:
        sources |= build_page(site)
    write_notices(sources, engine_folder(site) / "numpy.zip", site / "NOTICES.txt")
    if with_page:
        build_service_worker(site)


def build_engine(site: Path) -> set[Path]:
    """Write the engine folder and webmoe.js. Returns the JavaScript sources that went in."""
    engine = site / "engine"
    sources = esbuild(sorted((WEB / "runtime").glob("*.js")), engine / "runtime")
    for name in PYODIDE_FILES:
        shutil.copy(NODE_MODULES / "pyodide" / name, engine)
    shutil.copy(pyodide_wheel("numpy", NUMPY_VERSION), engine / "numpy.zip")
    files = package_files()
    (engine / "python-files.json").write_text(json.dumps(files))
    layout = define("SNAPSHOT_LAYOUT", write_snapshot(files, engine / "python.snapshot"))
    sources |= esbuild([WEB / "worker.js", WEB / "boot.js"], engine, layout)

    engine = engine.rename(site / f"engine-{_digest(engine)}")
    (site / "build.json").write_text(json.dumps({"engine": f"{engine.name}/"}))
    shutil.copy(WEB / "webmoe.d.ts", site)
    package = {"name": "webmoe", "version": project()["version"], "type": "module"}
    (site / "package.json").write_text(json.dumps({**package, "exports": "./webmoe.js"}))
    return sources | esbuild([WEB / "webmoe.js"], site, define("ENGINE_FOLDER", f"{engine.name}/"))


def build_page(site: Path) -> set[Path]:
    """Write the chat page. Returns the JavaScript sources that went in."""
    return sources_of(call_node(WEB / "app" / "bundle.mjs", "bundlePage", str(site)))


def build_service_worker(site: Path) -> None:
    """Comes last, for it lists the other files."""
    call_node(WEB / "app" / "bundle.mjs", "bundleServiceWorker", str(site))


def build_extras(site: Path) -> set[Path]:
    """Write what the chat page does not need. Returns the JavaScript sources that went in."""
    write_wheel(package_files(), engine_folder(site) / "runtime", site)
    sources = set()
    for name, entries in TOOL_ENTRIES.items():
        sources |= esbuild([WEB / name / entry for entry in entries], site / name, "--splitting")
        for page in (WEB / name).glob("*.html"):
            shutil.copy(page, site / name)
    return sources


def engine_folder(site: Path) -> Path:
    return site / str(json.loads((site / "build.json").read_bytes())["engine"])


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in files_under(folder):
        digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:10]
