"""The outside programs that a build runs: npm, esbuild and pip."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from subprocess import PIPE
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NODE_MODULES = ROOT / "node_modules"
CACHE = ROOT / ".cache"
WHEEL_CACHE = CACHE / "wheels"
OLDEST_NODE = 26
PYODIDE_TARGET = ("--python-version=3.14", "--platform=pyemscripten_2026_0_wasm32")
# Libraries that also run under Node import these on paths that a browser never takes.
NODE_BUILTINS = ("node:*", "fs", "module", "path", "url", "ws")
FILE_ASSETS = (".woff2", ".woff", ".ttf", ".svg", ".png", ".wasm")


def install_npm_packages() -> None:
    """Does nothing if what is installed is newer than the lock file."""
    installed, lock = NODE_MODULES / ".package-lock.json", ROOT / "package-lock.json"
    if not (npm := shutil.which("npm")) or _node_version() < OLDEST_NODE:
        sys.exit(
            f"Building webmoe needs Node.js {OLDEST_NODE} or later, with npm. Install it with\n"
            "  brew install node    or from https://nodejs.org/en/download"
        )
    if not installed.exists() or installed.stat().st_mtime < lock.stat().st_mtime:
        command = [npm, "install", "--no-save", "--include=dev", "--no-audit", "--loglevel=error"]
        subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=True)


def _node_version() -> int:
    version = subprocess.run(["node", "--version"], stdout=PIPE, text=True, check=True).stdout
    return int(version.lstrip("v").partition(".")[0])


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def esbuild(entries: Iterable[Path], out: Path, *options: str) -> set[Path]:
    """Bundle each entry into `out` as an ES module, and return the source files that went in."""
    with tempfile.TemporaryDirectory() as scratch:
        metafile = Path(scratch) / "meta.json"
        command = [
            str(NODE_MODULES / ".bin" / "esbuild"),
            *map(str, entries),
            *("--bundle", "--format=esm", "--target=es2022", "--minify", "--log-level=warning"),
            *(f"--external:{name}" for name in NODE_BUILTINS),
            *(f"--loader:{suffix}=file" for suffix in FILE_ASSETS),
            f"--outdir={out}",
            f"--metafile={metafile}",
            *options,
        ]
        subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, check=True)
        return sources_of(json.loads(metafile.read_bytes()))


def sources_of(metafile: dict[str, Any]) -> set[Path]:
    return {ROOT / name for name in metafile["inputs"]}


def call_node(module: Path, function: str, *arguments: object) -> Any:
    """Await a function that an ES module exports. Arguments and result travel as JSON."""
    call = f"(await import({json.dumps(module.as_uri())})).{function}(...{json.dumps(arguments)})"
    script = f"console.log(JSON.stringify((await {call}) ?? null))"
    command = ["node", "--input-type=module"]
    done = subprocess.run(command, input=script.encode(), stdout=PIPE, cwd=ROOT, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def define(name: str, value: object) -> str:
    """The esbuild option that replaces the global `name` with a constant."""
    return f"--define:{name}={json.dumps(value)}"


def pyodide_wheel(name: str, version: str) -> Path:
    """A package's wheel for Pyodide, downloaded once."""
    pattern = f"{name}-{version}-*.whl"
    if not any(WHEEL_CACHE.glob(pattern)):
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        options = ["--only-binary=:all:", *PYODIDE_TARGET, f"--dest={WHEEL_CACHE}"]
        subprocess.run([*download, *options, f"{name}=={version}"], check=True)
    return next(WHEEL_CACHE.glob(pattern))
