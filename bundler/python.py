"""The Python package as a browser gets it: as files, as a memory snapshot, and as a wheel."""

import base64
import hashlib
import json
import tempfile
import tomllib
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bundler.tools import CACHE, NODE_MODULES, ROOT, call_node, files_under

PACKAGE = ROOT / "py" / "webmoe"
NOT_FOR_BROWSERS = (PACKAGE / "cli", PACKAGE / "static")
SNAPSHOT_CACHE = CACHE / "snapshots"
SNAPSHOTS_KEPT = 8


def project() -> dict[str, Any]:
    return dict(tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"])


def package_files() -> dict[str, str]:
    """The text of each file, by its path under site-packages."""
    paths = {
        path.relative_to(PACKAGE.parent): path
        for path in sorted(PACKAGE.rglob("*.py"))
        if not any(map(path.is_relative_to, NOT_FOR_BROWSERS))
    }
    paths |= {"webmoe" / path.relative_to(ROOT): path for path in files_under(ROOT / "wgsl")}
    return {name.as_posix(): path.read_text(encoding="utf-8") for name, path in paths.items()}


def write_snapshot(files: Mapping[str, str], out: Path) -> Any:
    """Returns its layout. A snapshot takes some seconds, so the last few are kept."""
    sources = json.dumps({name: text for name, text in files.items() if name.endswith(".py")})
    tool, script = ROOT / "bundler" / "snapshot.mjs", ROOT / "bundler" / "preload.py"
    inputs = (tool, script, ROOT / "web" / "snapshot.js", NODE_MODULES / "pyodide" / "package.json")
    key = hashlib.sha256(b"".join([sources.encode(), *map(Path.read_bytes, inputs)])).hexdigest()
    kept = SNAPSHOT_CACHE / f"{key}.zip"
    if not kept.exists():
        SNAPSHOT_CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=SNAPSHOT_CACHE) as scratch:
            listing, draft = Path(scratch) / "files.json", Path(scratch) / "draft.zip"
            listing.write_text(sources)
            layout = call_node(tool, "writeSnapshot", str(listing), script.read_text(), str(out))
            with zipfile.ZipFile(draft, "w") as archive:
                archive.writestr("layout", json.dumps(layout))
                archive.write(out, "snapshot")
            draft.replace(kept)
        by_age = sorted(SNAPSHOT_CACHE.glob("*.zip"), key=lambda path: path.stat().st_mtime)
        for old in by_age[:-SNAPSHOTS_KEPT]:
            old.unlink(missing_ok=True)
    with zipfile.ZipFile(kept) as archive:
        out.write_bytes(archive.read("snapshot"))
        return json.loads(archive.read("layout"))


def write_wheel(files: Mapping[str, str], runtime: Path, folder: Path) -> Path:
    """The wheel for micropip: the package without its command line and its copy of the site."""
    about = project()
    stem = f"webmoe-{about['version']}"
    metadata = {"Metadata-Version": "2.4", "Name": "webmoe", "Version": about["version"]}
    metadata |= {"Summary": about["description"], "License-Expression": about["license"]}
    metadata |= {"Requires-Python": about["requires-python"]}
    wheel = {"Wheel-Version": "1.0", "Root-Is-Purelib": "true", "Tag": "py3-none-any"}
    texts = {
        **files,
        f"{stem}.dist-info/METADATA": _headers(metadata),
        f"{stem}.dist-info/WHEEL": _headers(wheel),
        f"{stem}.dist-info/licenses/LICENSE": (ROOT / "LICENSE").read_text(),
    }
    contents = {name: text.encode() for name, text in texts.items()}
    contents |= {f"webmoe/runtime/{path.name}": path.read_bytes() for path in files_under(runtime)}
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_record_hash(data)},{len(data)}" for name, data in contents.items()]
    contents[record] = "\n".join([*lines, f"{record},,", ""]).encode()

    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in contents.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return path


def _headers(fields: Mapping[str, str]) -> str:
    return "".join(f"{name}: {value}\n" for name, value in fields.items())


def _record_hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
