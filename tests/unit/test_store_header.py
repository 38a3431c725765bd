"""GGUF headers: the same as the `gguf` package reads, or a refusal that names the cause."""

import asyncio
import re
import struct

import gguf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gguf_samples import finish, write_sample
from webmoe.errors import WebmoeError
from webmoe.weights.gguf import join_parts, read_part
from webmoe.weights.header_bytes import STRING_MARK
from webmoe.weights.types import WEIGHT_TYPES


def parse(content, size_known=True):
    async def read(start, size):
        return content[start : start + size]

    return asyncio.run(read_part(read, "model.gguf", len(content) if size_known else None))


def refusal(content, size_known=True):
    with pytest.raises(WebmoeError) as caught:
        parse(content, size_known)
    return f"{caught.value.code}: {caught.value}"


def text(value):
    return struct.pack("<Q", len(value)) + value


def header(keys=(), tensors=(), version=3):
    start = b"GGUF" + struct.pack("<IQQ", version, len(tensors), len(keys))
    return b"".join([start, *keys, *tensors]) + bytes(1024)


def tensor(name=b"t", shape=(32,), type_id=0, offset=0):
    return text(name) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, type_id, offset)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    path = tmp_path_factory.mktemp("gguf") / "model.gguf"
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_custom_alignment(64)
    for kind in ("uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"):
        getattr(writer, f"add_{kind}")(kind, 200 if kind.startswith("u") else -100)
    writer.add_float32("float32", 0.1)
    writer.add_float64("float64", 0.1)
    writer.add_bool("bool", True)
    writer.add_array("strings", ["a", "", "日本語 🙂", "x" * 300])
    writer.add_array("numbers", [3, -1, 4])
    for name in WEIGHT_TYPES:
        kind = gguf.GGMLQuantizationType[name.upper()]
        shape = gguf.quants.quant_shape_to_byte_shape((2, 3, 256), kind)
        writer.add_tensor(name, np.zeros(shape, np.uint8), raw_dtype=kind)
    finish(writer)
    return path


def test_values_and_tensors_are_those_of_the_gguf_package(written):
    part, reader = parse(written.read_bytes()), gguf.GGUFReader(written)
    ours = {key: list(v) if key == "strings" else v for key, v in part.metadata.items()}
    assert ours == {k: f.contents() for k, f in reader.fields.items() if not k.startswith("GGUF.")}
    assert [(t.name, t.type.ggml_id, t.shape, *t.span[1:]) for t in part.tensors] == [
        (t.name, t.tensor_type, tuple(t.shape[::-1]), t.data_offset, t.n_bytes)
        for t in reader.tensors
    ]


def test_strings_may_hold_any_bytes_but_the_whole_mark_that_parts_them():
    def strings(*values):
        key = text(b"k") + struct.pack("<IIQ", 9, 8, len(values)) + b"".join(map(text, values))
        return parse(header([key])).metadata["k"].encoded()

    awkward = [STRING_MARK[:-1], STRING_MARK[1:], b"", bytes(9), b"\xff"]
    assert strings(*awkward) == awkward and strings() == []
    with pytest.raises(WebmoeError, match="not UTF-8"):
        strings(b"a", b"b" + STRING_MARK)


@pytest.mark.parametrize("size_known", [True, False])
def test_a_header_cut_anywhere_is_refused(written, size_known):
    content = written.read_bytes()
    for length in range(4, parse(content).header_bytes, 7):
        assert refusal(content[:length], size_known).startswith("truncated-file")


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(place=st.integers(0, 1300), junk=st.binary(min_size=1, max_size=8), size_known=st.booleans())
def test_a_garbled_header_is_refused_or_describes_bytes_that_exist(
    written, place, junk, size_known
):
    content = bytearray(written.read_bytes())
    content[place : place + len(junk)] = junk
    try:
        part = parse(bytes(content), size_known)
        join_parts([part])
    except WebmoeError:
        return
    assert part.size_bytes <= (len(content) if size_known else 2**40)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (header(version=1), "unsupported-gguf: .*version 1"),
        (header(version=3 << 24), "unsupported-gguf: .*big-endian"),
        (b"PK\3\4" + bytes(40), "not-gguf: .*archive"),
        (b"\x58\0\0\0\0\0\0\0{" + bytes(40), "not-gguf: .*webmoe convert"),
        (header([struct.pack("<Q", 2**62)]), "bad-gguf: .*64 MiB"),
        (header([text(b"k") + struct.pack("<IIQ", 9, 8, 2**60)]), "bad-gguf: .*items"),
        (header([text(b"k") + struct.pack("<IIQQ", 9, 8, 2, 2**64 - 1)]), "bad-gguf: .*64 MiB"),
        (header([text(b"k") + struct.pack("<IIQ", 9, 9, 1)]), "bad-gguf: .*type 9"),
        (header([text(b"k") + struct.pack("<IB", 0, 1)] * 2), "bad-gguf: .*twice"),
        (header([text(b"general.alignment") + struct.pack("<II", 4, 0)]), "bad-gguf: .*alignment"),
        (header(tensors=[tensor(shape=(1,) * 5)]), "bad-gguf: .*5 dimensions"),
        (header(tensors=[tensor(shape=(2**40, 2**40))]), "bad-gguf: .*bytes of tensors"),
        (header(tensors=[tensor(shape=(33,), type_id=2)]), "bad-gguf: .*cannot be q4_0"),
        (header(tensors=[tensor(), tensor(b"u", offset=64)]), "bad-gguf: .*overlap"),
        (header(tensors=[tensor(type_id=19)]), "unsupported-weight-type: .*IQ1_S"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(content, expected):
    assert re.match(expected, refusal(content))


def test_parts_of_different_splits_are_not_joined(tmp_path_factory):
    def parts(tensors_per_file):
        files = write_sample(tmp_path_factory.mktemp("split"), tensors_per_file=tensors_per_file)
        return [parse(content) for content in files.files.values()]

    fives, sixes = parts(5), parts(6)
    assert len(join_parts(fives[::-1]).tensors) == 13
    with pytest.raises(WebmoeError, match="not the parts of one model"):
        join_parts([*fives[:2], sixes[2]])
