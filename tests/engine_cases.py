"""Every call of the engine's checks. pytest runs them on SwiftShader, real_gpu.py on a GPU."""

from typing import NamedTuple

from webmoe.weights.types import WEIGHT_TYPES

TUNINGS = ("own", "hardware")
# As in tests/tiny, which a machine that only runs the checks cannot import.
MODELS = [
    "gemma4", "gemma4-separate", "gpt-oss", "gpt-oss-fused", "gpt-oss-mxfp4", "granitemoe",
    "granitemoe-shared", "lfm2moe", "llama", "llama-biased", "mixtral", "mixtral-split", "olmoe",
    "qwen3", "qwen3-yarn", "qwen35moe", "qwen35moe-nextn", "qwen3moe", "qwen3moe-mixed",
    "qwen3moe-wide",
]  # fmt: skip
STATES = {"olmoe": "full", "gpt-oss": "ring", "qwen35moe": "recurrent", "lfm2moe": "recurrent"}

# Halves of (type, rows), columns, tokens, shards, activation
PRODUCTS = [
    ([[("q4_k", 70), ("q6_k", 3), ("q8_0", 58)]], 512, 67, 2, None),
    ([[("q4_0", 45)], [("f16", 45)]], 32, 3, 2, "GEGLU"),
    ([[("mxfp4", 133)], [("mxfp4", 133)]], 2880, 5, 1, "CLAMPED_SWIGLU"),
    ([[("q8_0", 75)]], 9728, 2, 1, None),
    ([[("q8_0", 1)]], 96, 2, 1, None),
    ([[("q4_0", 9)]], 4800, 2, 1, None),  # too wide to stage in quads at the default limits
    ([[("q4_0", 1)]], 1024, 2, 1, None),  # so few threads that each packs two pieces
]
BIASES = {"gate_up_bias": True, "down_bias": True}
SWAYED = {"sigmoid": True, "selection_bias": True, "expert_scales": True, "weight_scale": 2.5}
# Experts, used, tokens, shards, options
MIXTURES = [
    (9, 3, 75, 2, BIASES),
    (130, 8, 21, 1, SWAYED),
    (512, 16, 5, 1, {"renormalize": False}),
    (2, 1, 5, 1, {}),
]
GEMMA = {"norms": True, "norm_values": True, "keys_as_values": True, "half": True}
# (Heads, KV heads, size, turning), tokens, chunk, the positions that are decoded, options
ATTENTIONS = [
    ((6, 2, 20, 12), 300, 111, [0, 1, 255, 256, 299], {"norms": True, "norm_spans_heads": True}),
    ((7, 1, 16, 16), 90, 16, [5, 27, 28, 29, 89], {"window_tokens": 12, "sinks": True}),
    ((8, 1, 512, 128), 9, 5, [7, 8], GEMMA),
    ((2, 1, 16, 16), 2100, 500, [511, 2047, 2048, 2099], {"adjacent_pairs": True, "half": True}),
    ((3, 1, 64, 4), 900, 90, [511, 703, 704, 899],
     {"window_tokens": 600, "sinks": True, "output_gate": True}),
]  # fmt: skip
SAMPLINGS = [
    {"temperature": 1},
    {"temperature": 0.7, "top_k": 40, "top_p": 0.9},
    {"temperature": 1.5, "top_k": 5},
    {"temperature": 1, "top_p": 0.5},
    {"temperature": 0.6, "min_p": 0.3},
    {"temperature": 1, "top_k": 500},
]


class Case(NamedTuple):
    name: str
    target: str
    arguments: tuple
    file: str  # what it needs of engine_files.py

    def id(self):
        return self.name.replace(" ", "-")


def _on_model(check, model, *arguments):
    words = [model, *(each for each in arguments if isinstance(each, str))]
    return Case(" ".join([check, *words]), f"checks.{check}", (model, *arguments), model)


def _on_blocks(check, *arguments, label=""):
    words = [*(each for each in arguments[:2] if isinstance(each, str)), str(label)]
    return Case(" ".join([check, *words]).strip(), f"checks.{check}", arguments, "blocks")


def _kernel_cases():
    yield _on_blocks("kernels:gathers", "q6_k", 41, 256, False)
    yield _on_blocks("kernels:gathers", "f16", 96, 611, True)
    yield _on_blocks("kernels:gathers", "f32", 33, 70, True)
    tables = {"product": PRODUCTS, "mixture": MIXTURES, "attention": ATTENTIONS}
    for tuning in TUNINGS:
        for name in WEIGHT_TYPES:
            yield _on_blocks("kernels:weight_type", tuning, name)
        for check, table in tables.items():
            for row, arguments in enumerate(table):
                yield _on_blocks(f"kernels:{check}", tuning, *arguments, label=row)
        yield _on_blocks("kernels:extreme_inputs", tuning)
        yield _on_blocks("kernels:sandwich_norms", tuning, 2816)
        yield _on_blocks("kernels:short_convolution", tuning)
        yield _on_blocks("kernels:delta_rule", tuning, 20)
    yield _on_blocks("sampling:greedy_rules", "own", 200_003)
    yield _on_blocks("sampling:greedy_rules", "hardware", 611)
    yield _on_blocks("sampling:frequencies", "own", 611, 400, SAMPLINGS, label="small")
    yield _on_blocks("sampling:frequencies", "own", 200_003, 64, SAMPLINGS[:2], label="large")
    yield _on_blocks("sampling:frequencies", "hardware", 1500, 64, SAMPLINGS[1:4])


def _engine_cases():
    for model in MODELS:
        yield _on_model("models:tiny_model", model)
    yield _on_model("models:tiny_model", "gemma4", "hardware")
    yield _on_model("models:tiny_model", "gpt-oss", "own", True)
    for seed, (model, state) in enumerate(STATES.items()):
        yield _on_model("paging:same_as_resident", model, seed, 1)
        yield _on_model("prefixes:turns", model, state)
        yield _on_model("prefixes:wandering", model, seed, 8)
    for model, checks in {
        "olmoe": "paging:once_to_a_chunk paging:counts plans:probes plans:cpu_routing "
        "plans:profile plans:limited_fallback sampling:seeds faults:no_gpu "
        "paging:in_small_batches faults:failed_allocations faults:device_loss faults:nudging",
        "gpt-oss": "plans:scheduling plans:vector_path plans:cpu_routing paging:budget_is_kept",
        "qwen35moe": "plans:vector_path plans:threshold prefixes:at_once faults:short_submissions",
        "lfm2moe": "plans:scheduling plans:cpu_routing",
        "gemma4": "paging:hot_experts_return",
        "mixtral": "paging:across_a_change_of_kernel",
        "llama": "faults:default_limits faults:validation_error faults:cancelled_loads",
        "llama-overflow": "plans:overflow",
        "llama-nan": "plans:not_finite",
    }.items():
        for check in checks.split():
            yield _on_model(check, model)
    yield _on_model("faults:unloading", "olmoe", [2, 14, 37, 55])


KERNEL_CASES, ENGINE_CASES = list(_kernel_cases()), list(_engine_cases())
CASES = KERNEL_CASES + ENGINE_CASES
