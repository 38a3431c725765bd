"""`python -m tiny DIR [NAME...]`, from tests/: writes NAME-f32.gguf and NAME.npz."""

import shutil
import sys
from pathlib import Path

import tiny

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name in sys.argv[2:] or tiny.NAMES:
    model = tiny.build(name)
    shutil.copyfile(model.gguf(), folder / f"{name}-f32.gguf")
    shutil.copyfile(model.expected, folder / f"{name}.npz")
    print(name)
