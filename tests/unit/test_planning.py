"""What is decided from a header alone: whether a model runs, and in how much memory."""

import math
import re
from dataclasses import replace
from random import Random

import pytest

from headers import real_header, tiny_header
from tiny.recipes import RECIPES
from webmoe.cli.shapes import SHAPES
from webmoe.decode.memory import Planner, Wishes, default_budget
from webmoe.decode.plan import Plan, resolve
from webmoe.errors import WebmoeError
from webmoe.gpu.tuning import Tuning
from webmoe.weights.gguf import Header

GB = 10**9


def plan(header, budget=4 * GB, **wishes):
    return Planner(header, Tuning()).plan(Wishes(budget, **wishes))


def refusal(header, **wishes):
    with pytest.raises(WebmoeError) as caught:
        plan(header, **wishes)
    return caught.value


def needed_bytes(error):
    return round(float(re.search(r"needs (\S+) GB", str(error))[1]) * GB)


def with_settings(header, settings):
    """None takes a setting away."""
    prefix = header.metadata["general.architecture"]
    metadata = header.metadata | {f"{prefix}.{key}": value for key, value in settings.items()}
    return Header({k: v for k, v in metadata.items() if v is not None}, header.tensors)


def with_shape(header, name, shape):
    tensor = replace(header.tensors.get(name, header.tensors["token_embd.weight"]), name=name)
    span = tensor.span._replace(size_bytes=tensor.type.size_bytes(math.prod(shape)))
    return Header(header.metadata, header.tensors | {name: replace(tensor, shape=shape, span=span)})


@pytest.mark.parametrize("shape", SHAPES)
def test_a_budget_is_kept_and_used(shape):
    planner = Planner(real_header(shape), Tuning())
    roomy = planner.roomy(Wishes(None, context_tokens=4096))
    least = planner.smallest(roomy).gpu_bytes
    for budget in (least, (least + roomy.gpu_bytes) // 2, roomy.gpu_bytes):
        program = planner.plan(Wishes(budget, context_tokens=4096))
        assert program.gpu_bytes <= budget
        if program.layout.expert_slots < program.experts:
            assert program.gpu_bytes + program.slot_bytes > budget
    assert program.layout == roomy.layout
    error = refusal(real_header(shape), budget=least - 1, context_tokens=4096)
    assert error.code == "does-not-fit" and least <= needed_bytes(error) < least + 0.01 * GB
    assert float(re.search(r"budget is (\S+) GB", str(error))[1]) * GB < least


def test_the_budget_that_a_refusal_asks_for_is_enough():
    """A sixth of that budget would hold a longer context, but the rest would not hold the model."""
    header = real_header("gpt-oss-20b")
    budget = needed_bytes(refusal(header, budget=GB // 4))
    assert plan(header, budget).gpu_bytes <= budget


def test_a_refusal_speaks_of_slots_only_where_there_are_experts():
    mixture, dense = (refusal(tiny_header(name), budget=4) for name in ("olmoe", "llama"))
    assert "3 expert slots" in str(mixture) and "slots" not in str(dense)


def test_a_30b_model_fits_4_gb_with_its_embedding_table_off_the_gpu():
    program = plan(real_header("qwen3-30b-a3b"))
    assert program.layout.expert_slots > program.used and program.model.embedding.on_host
    assert not any("token_embd" in buffer.name for buffer in program.buffers)


def test_the_default_budget_leaves_a_small_computer_half_its_memory():
    assert [default_budget(size) for size in (None, 2**32, 2**36)] == [2**32, 2**31, 2**32]


@pytest.mark.parametrize(("budget", "context"), [(8 * GB, 8192), (4 * GB, 4096), (3 * GB, 2048)])
def test_the_default_context_takes_at_most_a_sixth_of_the_budget(budget, context):
    """This model's keys and values take 147 kB a token."""
    assert plan(real_header("qwen3-4b"), budget).layout.context_tokens == context


@pytest.mark.parametrize(("shape", "sliding"), [("gpt-oss-20b", 12), ("gemma-4-26b-a4b", 25)])
def test_a_sliding_layer_takes_the_same_memory_at_any_context(shape, sliding):
    short, long = (
        [
            sum(buffer.size_bytes for buffer in layer.mixer.state.buffers)
            for layer in plan(real_header(shape), None, context_tokens=context).model.layers
        ]
        for context in (4096, 16_384)
    )
    growth = [after / before for before, after in zip(short, long, strict=True)]
    assert growth.count(1) == sliding and set(growth) == {1, 4}


@pytest.mark.parametrize(
    ("wishes", "code", "named"),
    [
        ({"context_tokens": 8193}, "bad-option", "8,192"),
        ({"expert_slots": 2}, "bad-option", "at least 3"),
    ],
)
def test_options_beyond_the_model_are_refused(wishes, code, named):
    error = refusal(tiny_header("olmoe"), **wishes)
    assert error.code == code and named in str(error)


@pytest.mark.parametrize(
    ("model", "settings", "code", "named"),
    [
        ("llama", {"rope.scaling.type": "longrope"}, "unsupported-model", "longrope"),
        ("llama", {"attention.head_count": None}, "bad-model", "attention.head_count"),
        ("llama", {"attention.head_count_kv": 4}, "unsupported-model", "4 KV heads"),
        ("llama", {"block_count": 2}, "unsupported-model", "blk.2."),
        ("llama", {"block_count": 4}, "bad-model", "blk.3."),
        ("llama", {"block_count": 10**9}, "bad-model", "block_count"),
        ("olmoe", {"expert_used_count": 10}, "unsupported-model", "10 of 9"),
        ("olmoe", {"expert_count": 8}, "bad-model", "ffn_gate_inp"),
        ("gpt-oss", {"rope.freq_base": 1.0}, "bad-model", "freq_base"),
        ("gpt-oss", {"attention.sliding_window": 2**40}, "bad-model", "sliding_window"),
        ("gemma4", {"attention.shared_kv_layers": 2}, "unsupported-model", "shared KV"),
        ("granitemoe", {"rope.scaling.finetuned": False}, "unsupported-model", "RoPE"),
        ("granitemoe", {"logit_scale": 1e-44}, "bad-model", "logit_scale"),
        ("lfm2moe", {"expert_gating_func": 1}, "unsupported-model", "sigmoid"),
    ],
)
def test_a_model_that_cannot_run_is_refused_by_name(model, settings, code, named):
    error = refusal(with_settings(tiny_header(model), settings))
    assert error.code == code and named in str(error)


def test_an_unknown_architecture_a_stray_tensor_and_a_larger_tokenizer_are_named():
    header = tiny_header("llama")
    for metadata, code, named in [
        ({"general.architecture": "mamba"}, "unsupported-architecture", "mamba"),
        ({"tokenizer.ggml.tokens": ["a"] * 612}, "bad-model", "612 tokens"),
    ]:
        error = refusal(Header(header.metadata | metadata, header.tensors))
        assert error.code == code and named in str(error)
    assert "ffn_gate.scale" in str(refusal(with_shape(header, "blk.0.ffn_gate.scale", (1,))))


@pytest.mark.parametrize("model", RECIPES)
def test_any_tensor_of_the_wrong_size_is_refused(model):
    """A kernel would read past it, or leave some of it out, without a word."""
    header, accepted = tiny_header(model), []
    kinds = {name.split(".", 2)[-1] if "blk." in name else name: name for name in header.tensors}
    for name in kinds.values():
        shape = header.tensors[name].shape
        for axis in range(len(shape)):
            wrong = (*shape[:axis], shape[axis] + 32, *shape[axis + 1 :])
            try:
                plan(with_shape(header, name, wrong))
                accepted.append((name, axis))
            except WebmoeError:
                pass
    # A tied table with more rows is only a larger vocabulary.
    assert accepted == ([] if "output.weight" in header.tensors else [("token_embd.weight", 0)])


@pytest.mark.parametrize("model", RECIPES)
def test_absurd_settings_are_refused_or_give_constants_that_wgsl_can_hold(model):
    header, random = tiny_header(model), Random(0)
    prefix = header.metadata["general.architecture"] + "."
    absurd = [None, 0, 1, -1, 3, 2**30, 2**63, 1e-44, 3e38, math.nan, math.inf, "x", [], [0], True]
    for key in (key.removeprefix(prefix) for key in header.metadata if key.startswith(prefix)):
        for value in random.sample(absurd, 7):
            try:
                program = plan(with_settings(header, {key: value}))
            except WebmoeError:
                continue
            for kernel in [*program.token_tape.grids, *program.chunk_tape.grids]:
                for _, constant in kernel.constants:
                    for number in constant if isinstance(constant, tuple) else [constant]:
                        assert 0 <= number < (2**32 if type(number) is int else 3e38), (key, value)


@pytest.mark.parametrize(
    ("overrides", "param"),
    [
        ([], "plan"),
        ({"speed": 11}, "plan"),
        ({"kernel_path": "fast"}, "plan.kernel_path"),
        ({"routing": ["cpu"]}, "plan.routing"),
        ({"guard": 0}, "plan.guard"),
        ({"guard_threshold": 1e5}, "plan.guard_threshold"),
        ({"guard_threshold": math.nan}, "plan.guard_threshold"),
        ({"ring_size": None}, "plan.ring_size"),
        ({"ring_size": True}, "plan.ring_size"),
        ({"batch_tokens": 65}, "plan.batch_tokens"),
        ({"batch_tokens": 16, "readback_interval": 5}, "plan.batch_tokens"),
        ({"pass_layers": 1.5}, "plan.pass_layers"),
        ({"multi_token": False, "batch_tokens": 2}, "plan.multi_token"),
    ],
)
def test_a_bad_plan_is_refused_by_name(overrides, param):
    with pytest.raises(WebmoeError) as caught:
        resolve(overrides)
    assert (caught.value.code, caught.value.param) == ("bad-parameter", param)


def test_a_plan_changes_only_what_it_names():
    assert resolve({"ring_size": 1, "pass_layers": None}) == Plan(ring_size=1)
