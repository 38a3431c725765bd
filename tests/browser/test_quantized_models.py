"""Files from llama-quantize, which mixes weight types, against transformers on the same weights."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("name", "mix", "types", "tuning"),
    [
        ("qwen3moe-wide", "Q2_K", {"Q2_K", "Q3_K", "Q5_K", "Q6_K", "Q8_0"}, "own"),
        ("qwen3moe-wide", "Q4_K_M", {"Q4_K", "Q6_K"}, "hardware"),
        ("qwen3moe-wide", "IQ4_XS", {"IQ4_XS"}, "own"),
        # Rows that are not a multiple of 256 long fall back to the types with blocks of 32.
        ("qwen3moe", "Q4_K_M", {"Q5_0", "Q5_1", "Q8_0"}, "own"),
    ],
)
def test_a_mix_of_types(pyodide, serve_file, name, mix, types, tuning):
    from tiny.requantized import requantized  # torch is slow to import

    path, found, expected = requantized(name, mix)
    assert types <= found
    np.savez(path.with_suffix(".npz"), **expected)
    urls = serve_file(path), serve_file(path.with_suffix(".npz"))
    pyodide.call("checks.one_run:matches_transformers", *urls, tuning)
