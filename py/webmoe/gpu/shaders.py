"""Composes a kernel's WGSL from the files in wgsl/.

    #include PATH          another file, once
    #if NAME, #elif NAME, #else, #end
                           on a constant that is true, or a buffer that is given
    #unroll i COUNT, #end  the lines COUNT times, each in a block where `i` is a constant

Constants are declared ahead of the source, and bindings are numbered in the order they appear.
"""

import functools
import importlib.resources
import re
from collections.abc import Iterator
from typing import NamedTuple

from webmoe.gpu.buffers import CHUNK_BYTES
from webmoe.gpu.matrix import Segment
from webmoe.weights.types import GROUP_WEIGHTS, WEIGHT_TYPES

type Value = bool | int | float | tuple[int, ...]

_DECLARATION = re.compile(r"var<(uniform|storage|storage, read_write)> (\w+)")
_BUFFER_TYPES = {
    "uniform": "uniform",
    "storage": "read-only-storage",
    "storage, read_write": "storage",
}


class Kernel(NamedTuple):
    name: str
    constants: tuple[tuple[str, Value], ...]
    buffers: tuple[str, ...]
    segments: tuple[Segment, ...] = ()  # of its `weights`


class Shader(NamedTuple):
    code: str
    bindings: dict[str, str]  # each name's GPUBufferBindingType, in binding order


def compose(kernel: Kernel) -> Shader:
    constants = dict(kernel.constants)
    if kernel.segments:
        constants["STORED_CHUNKS"] = max(map(_stored_chunks, kernel.segments))
    values: dict[str, Value] = dict.fromkeys(kernel.buffers, True) | constants
    roots = [kernel.name, *(f"quant/{segment.type}" for segment in kernel.segments)]
    lines = [f"const {name} = {_literal(value)};" for name, value in constants.items()]
    lines += _expand(iter([f"#include {root}" for root in roots]), values, set())
    if kernel.segments:
        lines += _by_segment(kernel.segments)

    bindings: dict[str, str] = {}

    def number(declaration: re.Match[str]) -> str:
        bindings[declaration[2]] = _BUFFER_TYPES[declaration[1]]
        return f"@group(0) @binding({len(bindings) - 1}) {declaration[0]}"

    return Shader(_DECLARATION.sub(number, "\n".join(lines)), bindings)


def _literal(value: Value) -> str:
    if isinstance(value, tuple):
        return f"array({', '.join(map(_literal, value))})"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value}u" if isinstance(value, int) else f"{value!r}f"


@functools.cache
def _source(path: str) -> list[str]:
    """A file as its directives, and the runs of lines between them."""
    file = importlib.resources.files("webmoe") / "wgsl" / f"{path}.wgsl"
    return re.split(r"^(#.*)\n", file.read_text(encoding="utf-8"), flags=re.MULTILINE)


def _expand(parts: Iterator[str], values: dict[str, Value], included: set[str]) -> list[str]:
    lines = []
    for part in parts:
        match part.split() if part.startswith("#") else None:
            case None:
                lines.append(part)
            case ["#include", path]:
                if path not in included:
                    included.add(path)
                    lines += _expand(iter(_source(path)), values, included)
            case ["#if", _]:
                for opening, body in _branches(part, parts):
                    if opening == "#else" or values.get(opening.split()[1]):
                        lines += _expand(iter(body), values, included)
                        break
            case ["#unroll", name, count]:
                [(_, body)] = _branches(part, parts)
                code = "".join(_expand(iter(body), values, included))
                times = int(f"{values.get(count, count)}")  # COUNT is a constant or a number
                lines += [f"{{ const {name} = {index}u;\n{code}}}\n" for index in range(times)]
            case _:
                raise ValueError(f"unknown directive {part}")
    return lines


def _branches(opening: str, parts: Iterator[str]) -> list[tuple[str, list[str]]]:
    """Takes the parts up to the `#end` of `opening`, and gives each branch's opening and body."""
    branches: list[tuple[str, list[str]]] = [(opening, [])]
    depth = 0
    for part in parts:
        if depth == 0 and part == "#end":
            break
        if depth == 0 and part.startswith(("#elif", "#else")):
            branches.append((part, []))
        else:
            depth += part.startswith(("#if", "#unroll")) - (part == "#end")
            branches[-1][1].append(part)
    return branches


def _stored_chunks(segment: Segment) -> int:
    """Room for a group's bytes. A quantized group needs at most two chunks, and a few words."""
    return max(WEIGHT_TYPES[segment.type].size_bytes(GROUP_WEIGHTS) // CHUNK_BYTES, 2)


def _by_segment(segments: tuple[Segment, ...]) -> list[str]:
    """The functions of parts/weights.wgsl that pick a row's type."""
    passed = "".join(f" + u32(row >= {segment.first_row})" for segment in segments[1:])
    fetch = ["fn fetch_group(segment: u32, slot: u32, row: u32, group: u32) -> Stored {"]
    decode = ["fn decode_group(segment: u32, stored: Stored, group: u32) -> Group {"]
    for index, segment in reversed(list(enumerate(segments))):
        opening = f"if segment == {index} {{" if index else "{"
        fetch += [
            opening,
            f"let at = slot * SLOT_CHUNKS + {segment.first_chunk}"
            f" + (row - {segment.first_row}) * {segment.row_chunks};",
            f"return fetch_{segment.type}(Row(at, at + {segment.body_chunks}), group); }}",
        ]
        decode += [opening, f"return decode_{segment.type}(stored, group); }}"]
    return [f"fn segment_of(row: u32) -> u32 {{ return 0{passed}; }}", *fetch, "}", *decode, "}"]
