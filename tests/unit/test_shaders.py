"""Every kernel variant compiles under naga, Firefox's WGSL compiler, and keeps WebGPU's limits."""

import os
from pathlib import Path
from random import Random

import pytest

from headers import real_header, tiny_header
from tiny.recipes import RECIPES
from webmoe.cli.browser import find_browser
from webmoe.cli.shapes import SHAPES
from webmoe.decode.memory import Planner, Wishes
from webmoe.gpu.adapter import has_packed_dots
from webmoe.gpu.kernels.matvec_cut import cut_matvec
from webmoe.gpu.matrix import Matrix, RowFormat, Rows
from webmoe.gpu.shaders import Kernel, compose
from webmoe.gpu.tape import Extent
from webmoe.gpu.tuning import Limits, Tuning, choose_tuning
from webmoe.gpu.upload import _REPACK
from webmoe.weights.types import WEIGHT_TYPES

WGSL = Path(__file__).parents[2] / "wgsl"
FLOOR = Tuning()
TUNINGS = [FLOOR, Tuning(packed_dots=True), choose_tuning(Limits(), software=True)]


@pytest.fixture(scope="module")
def naga():
    """wgpu needs some Vulkan driver before it compiles. Chromium comes with one."""
    folders = [Path(find_browser()).resolve().parent, Path("/usr/lib/chromium")]
    for driver in (folder / "vk_swiftshader_icd.json" for folder in folders):
        if driver.exists():
            os.environ.setdefault("VK_ADD_DRIVER_FILES", str(driver))
    import wgpu

    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    os.environ.pop("VK_ADD_DRIVER_FILES", None)
    return lambda kernel: device.create_shader_module(code=compose(kernel).code, label=kernel.name)


def tapes_of(header, tuning, half_cache=True):
    program = Planner(header, tuning).roomy(Wishes(None, half_cache=half_cache))
    return program.token_tape, program.chunk_tape


@pytest.fixture(scope="module")
def variants():
    """Kernels that differ only in sizes count as one."""
    headers = [*map(tiny_header, RECIPES), *map(real_header, SHAPES)]
    tapes = [tape for header in headers for each in TUNINGS for tape in tapes_of(header, each)]
    tapes += tapes_of(tiny_header("gemma4"), FLOOR, half_cache=False)
    found = {}
    for kernel in (kernel for tape in tapes for kernel in tape.grids):
        switches = tuple(name for name, value in kernel.constants if value is True)
        found[kernel.name, kernel.buffers, switches, len(kernel.segments)] = kernel
    dequantizing = {"COLUMNS": 256, "THREADS": 64}
    gather = next(kernel for kernel in found.values() if kernel.name == "gather")
    constants = tuple((dict(gather.constants) | dequantizing).items())
    return [*found.values(), _REPACK, Kernel("dequantize", constants, (), gather.segments)]


def test_every_variant_compiles(naga, variants):
    for kernel in variants:
        naga(kernel)
    # read.wgsl only measures bandwidth.
    assert {path.stem for path in WGSL.glob("*.wgsl")} - {k.name for k in variants} <= {"read"}


@pytest.mark.parametrize("name", WEIGHT_TYPES)
def test_every_decoder_compiles_in_each_product(naga, variants, name):
    products = {(k.name, ("PACKED", True) in k.constants): k for k in variants if k.segments}
    for (_, packed), kernel in products.items():
        if not packed or WEIGHT_TYPES[name].block_weights > 1:
            naga(kernel._replace(segments=(kernel.segments[0]._replace(type=name),)))


def test_no_variant_binds_more_than_eight_storage_buffers(variants):
    for kernel in variants:
        assert sum(kind != "uniform" for kind in compose(kernel).bindings.values()) <= 8, kernel


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("tuning", TUNINGS, ids=["hardware", "packed", "software"])
def test_real_shapes_keep_the_default_limits(shape, tuning):
    wishes = Wishes(None, context_tokens=4096, half_cache=False)
    program = Planner(real_header(shape), tuning).plan(wishes)
    assert max(buffer.allocated_bytes for buffer in program.buffers) <= 128 * 2**20
    for tape in (program.token_tape, program.chunk_tape):
        extent = Extent(tape.capacity, 4096, draws=True, filters=True, logprobs=True)
        assert max(max(grid(extent)) for grid in tape.grids.values()) <= 65_535


@pytest.mark.parametrize(
    ("vendor", "architecture", "expected"),
    [
        ("nvidia", "lovelace", True),
        ("nvidia", "maxwell", False),
        ("amd", "rdna-2", True),
        ("amd", "gcn-5", False),
        ("intel", "gen-12lp", True),
        ("intel", "gen-11", False),
        ("apple", "metal-3", False),
        ("", "", False),
    ],
)
def test_packed_dots_are_used_where_they_are_not_emulated(vendor, architecture, expected):
    assert has_packed_dots(vendor, architecture) == expected


def test_the_fallback_multiplies_floats():
    def is_packed(half_cache):
        tape, _ = tapes_of(real_header("olmoe-1b-7b"), Tuning(packed_dots=True), half_cache)
        return any(("PACKED", True) in kernel.constants for kernel in tape.grids)

    assert is_packed(half_cache=True) and not is_packed(half_cache=False)


def test_any_product_is_cut_within_any_adapters_limits():
    random = Random(0)
    for _ in range(300):
        limits = Limits(
            2**30, random.choice([2**14, 2**15, 49152]), random.choice([256, 384, 1024])
        )
        tuning = choose_tuning(limits, software=False, packed_dots=random.random() < 0.5)
        groups, ranks = round(1024 ** random.random()), random.choice([1, 1, 3, 16])
        outputs = random.choice([round(300_000 ** random.random()), 262_144])
        form = RowFormat(WEIGHT_TYPES[random.choice(["f16", "q4_0"])], 32 * groups)
        halves = [[Rows("w", form, outputs, None)]] * random.choice([1, 2])
        taken = random.choice([0, 4096])
        cut = cut_matvec(tuning, Matrix(halves, 2**40), ranks, groups, taken)
        assert cut.threads <= limits.workgroup_threads
        assert cut.workgroup_bytes + taken <= limits.workgroup_bytes
        assert outputs <= 65_535 * cut.outputs
