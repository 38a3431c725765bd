"""Tiny random-weight models of every architecture, with what transformers computes for them."""

import atexit
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tiny.recipes import EXTRAS, RECIPES
from tiny.variants import VARIANTS
from webmoe.cli.convert import read_model
from webmoe.cli.convert.quantize import quantize
from webmoe.cli.convert.writer import write_model
lazy from tiny.checkpoint import write_checkpoint  # torch takes seconds to import

NAMES = sorted([*RECIPES, *VARIANTS])


@dataclass(frozen=True)
class Tiny:
    name: str
    checkpoint: Path

    @property
    def expected(self):
        """An .npz of `prompt`, its greedy `tokens`, the `logits` after each of both, and for a
        mixture the `experts` as [token, MoE layer, rank]. It holds for f32 and for f16."""
        return self.checkpoint / "expected.npz"

    def gguf(self, weight_type="f32"):
        path = self.checkpoint.parent / f"{self.name}-{weight_type}.gguf"
        if not path.exists():
            model = read_model(self.checkpoint)
            if self.name in VARIANTS:
                model = VARIANTS[self.name].change(model)
            write_model(quantize(model, weight_type), path)
        return path


@cache
def build(name):
    if name in VARIANTS:
        return Tiny(name, build(VARIANTS[name].base).checkpoint)
    folder = Path(tempfile.mkdtemp(prefix="webmoe-tiny-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    write_checkpoint((RECIPES | EXTRAS)[name], folder / name)
    return Tiny(name, folder / name)
