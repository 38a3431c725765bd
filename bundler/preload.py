"""Runs in Pyodide at build time. What it imports is in the snapshot that browsers start from."""

import gc
import importlib
import sys
from pathlib import Path

# The standard library imports these on first use, which would be on the way to the first token.
LATE_IMPORTS = ("importlib.readers", "importlib.resources._adapters", "random")


def module_names() -> list[str]:
    package = Path(importlib.import_module("webmoe").__path__[0])
    paths = (path.relative_to(package.parent) for path in sorted(package.rglob("*.py")))
    return [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths]


for name in (*LATE_IMPORTS, *module_names()):
    try:
        importlib.import_module(name)
    except Exception as error:  # it is imported on first use instead, in the browser
        if getattr(error, "name", None) != "numpy":
            print(f"The snapshot leaves out {name}: {error!r}", file=sys.stderr)

gc.collect()
gc.freeze()  # later collections, which pause decoding, need not walk all this
