"""Small GGUF files for the tests of webmoe.weights, written and read back by the `gguf` package."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np

LAYERS, EXPERTS, ROWS = 3, 8, 100
EMBEDDING = "token_embd.weight"


def expert(layer, index):
    """Both matrices of one expert."""
    return [(f"blk.{layer}.ffn_{kind}_exps.weight", index) for kind in ("up", "down")]


@dataclass(frozen=True)
class Sample:
    files: dict  # name -> bytes
    arrays: dict  # tensor name -> values

    @property
    def content(self):
        (content,) = self.files.values()
        return content

    @property
    def dense(self):
        return [name for name in self.arrays if "_exps." not in name]

    def array(self, piece):
        return self.arrays[piece] if isinstance(piece, str) else self.arrays[piece[0]][piece[1]]

    def digests(self, pieces):
        return [hashlib.sha1(self.array(piece).tobytes()).hexdigest() for piece in pieces]

    def size_bytes(self, pieces):
        return sum(self.array(piece).nbytes for piece in pieces)


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def split(path: Path, folder: Path):
    """Writes the model in parts of 12 tensors, and gives their paths."""
    reader = gguf.GGUFReader(path)
    architecture = reader.fields["general.architecture"].contents()
    writer = gguf.GGUFWriter(folder / "model.gguf", architecture, split_max_tensors=12)
    for key, field in reader.fields.items():
        if not key.startswith(("GGUF.", "general.architecture")):
            writer.add_key_value(key, field.contents(), *field.types)
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data)
    finish(writer)
    return sorted(folder.glob("model-*.gguf"))


def write_sample(folder: Path, seed=0, width=40, tensors_per_file=0, tokens=50, layers=LAYERS):
    """Width 40 makes about 0.4 MB, and the size grows with its square."""
    random = np.random.default_rng(seed)
    shapes = {EMBEDDING: (ROWS, width * 4)}
    for layer in range(layers):
        shapes[f"blk.{layer}.attn_q.weight"] = (width, width)
        shapes[f"blk.{layer}.attn_norm.weight"] = (width - 1,)  # leaves padding behind it
        shapes |= {name: (EXPERTS, width, width) for name, _ in expert(layer, 0)}
    arrays = {name: random.random(shape, np.float32) for name, shape in shapes.items()}
    writer = gguf.GGUFWriter(folder / "model.gguf", "llama", split_max_tensors=tensors_per_file)
    writer.add_token_list([f"tökén {index}" for index in range(tokens)])
    for name, values in arrays.items():
        writer.add_tensor(name, values)
    finish(writer)
    return Sample({path.name: path.read_bytes() for path in sorted(folder.iterdir())}, arrays)
