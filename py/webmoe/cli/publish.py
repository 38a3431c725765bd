"""`webmoe build`: a copy of the site for a static host, with a model in files that Git accepts."""

import hashlib
import json
import shutil
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

from webmoe.cli.models import LocalModel, find_model
from webmoe.cli.site import DESCRIPTION, MANIFEST
from webmoe.errors import WebmoeError
from webmoe.models import architecture_of
from webmoe.text.load import check_supported
from webmoe.weights.sources import MAX_FILES

PIECE_BYTES = 96 << 20  # GitHub refuses a file of 100 MiB
PAGES_LIMIT_BYTES = 10**9
MANIFEST_VERSION = 1


def publish(site: Path, folder: Path, model_argument: str | None) -> None:
    earlier = _earlier_build(folder)
    model = find_model(model_argument) if model_argument else None
    if model:  # or only its visitors would learn that it cannot run
        architecture_of(header := model.read_header())
        check_supported(header.metadata)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as scratch:
        draft = Path(scratch)
        shutil.copytree(site, draft, dirs_exist_ok=True, ignore=shutil.ignore_patterns("terminal"))
        (draft / ".nojekyll").touch()  # Jekyll would drop files whose names it reserves
        description = model and model.description() | {"url": _write_model(model, draft)}
        (draft / DESCRIPTION).write_text(json.dumps({"model": description}))
        size_bytes = _move_in(draft, folder, earlier)

    print(f"Wrote {folder}: {size_bytes / 1e6:,.0f} MB. Any static host with Range can serve it.")
    if size_bytes > PAGES_LIMIT_BYTES:
        print(
            "That is more than the 1 GB that GitHub Pages allows. Use another host, or leave out "
            "--model and let visitors load the model from Hugging Face.",
            file=sys.stderr,
        )


def _earlier_build(folder: Path) -> set[Path]:
    """The files that a build wrote here before. Hidden ones, such as .git, may be there first."""
    try:
        names = json.loads((folder / MANIFEST).read_bytes())["files"]
    except OSError, ValueError, KeyError:
        if folder.is_file() or any(folder.glob("[!.]*")):
            message = f"{folder} holds something that is not an earlier build. Name a new folder."
            raise WebmoeError("cannot-write", message) from None
        return set()
    inside = folder.resolve()
    return {folder / name for name in names if (folder / name).resolve().is_relative_to(inside)}


def _write_model(model: LocalModel, site: Path) -> str:
    """Gives the first piece's URL. The folder is named for the content, which the engine takes
    as a promise that it never changes, so a visitor's copy outlives a new deployment."""
    count = max(-(-part.size_bytes // PIECE_BYTES) for part in model.parts)  # see `siblings`
    if (files := count * len(model.parts)) > MAX_FILES:
        raise WebmoeError(
            "bad-source",
            f"{model.name} would be cut into {files} files; the limit is {MAX_FILES}. Leave out "
            "--model, and let visitors load it from a host that takes large files.",
        )
    folder = site / "models" / "draft"
    folder.mkdir(parents=True)
    digest = hashlib.sha256()
    names = []
    for part in model.parts:
        cuts = [part.size_bytes * index // count for index in range(count + 1)]
        digest.update(repr(cuts).encode())
        for number, (start, end) in enumerate(pairwise(cuts), 1):
            names.append(f"{part.name}.part{number}of{count}" if count > 1 else part.name)
            digest.update(piece := part.read(start, end - start))
            (folder / names[-1]).write_bytes(piece)
    folder = folder.rename(folder.with_name(f"sha256-{digest.hexdigest()[:16]}"))
    return quote((folder / names[0]).relative_to(site).as_posix())


def _move_in(draft: Path, folder: Path, earlier: set[Path]) -> int:
    """Replaces the `earlier` files with those of `draft`, and gives their size."""
    names = sorted(path.relative_to(draft) for path in draft.rglob("*") if path.is_file())
    for path in earlier:
        path.unlink(missing_ok=True)
    emptied = {parent for path in earlier for parent in path.parents if folder in parent.parents}
    for parent in sorted(emptied, reverse=True):
        if parent.is_dir() and not any(parent.iterdir()):
            parent.rmdir()

    manifest = {"version": MANIFEST_VERSION, "files": [name.as_posix() for name in names]}
    (folder / MANIFEST).write_text(json.dumps(manifest))
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)
    return sum((folder / name).stat().st_size for name in names)
