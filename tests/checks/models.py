"""Whole models against what transformers computed for them."""

from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

from checks.engines import (
    complete,
    fetch_arrays,
    lay_out,
    load_options,
    loaded,
    one_device,
    tokens_of,
    url_of,
)
from checks.rig import tuned_adapter
from webmoe.decode.memory import Planner

F32_TOLERANCE = 2e-4  # of the logits' spread
F16_CACHE_TOLERANCE = 2e-2
SMALL_BINDING_BYTES = 100_000  # less than a tiny model's pools, embedding table and head


def logit_error(found, expected):
    return float(abs(found - expected[: len(found)]).max() / expected.std())


async def matches_transformers(url, expected_url, options=None):
    """Through prefill and decode, in both precisions, with all slots and with the fewest."""
    expected = await fetch_arrays(expected_url)
    prompt, tokens = expected["prompt"], expected["tokens"].tolist()
    async with loaded(url, context_length=64, **(options or {})) as engine:

        async def watched(**request):
            answer = await complete(engine, prompt, len(tokens), return_logits=True, **request)
            assert answer["choices"][0]["token_ids"] == tokens
            assert len(answer["logits"]) == len(prompt) + len(tokens) - 1
            return answer

        assert await tokens_of(engine, prompt, len(tokens)) == tokens
        primary = await watched()
        if used := engine.info["expertsUsed"]:
            await lay_out(engine, expert_slots=used)
            evictions = (await engine.stats())["experts"]["evictions"]
            assert ((await watched())["logits"] == primary["logits"]).all()
            assert await tokens_of(engine, prompt, len(tokens)) == tokens
            assert (await engine.stats())["experts"]["evictions"] > evictions
        await engine.activate_fallback()
        exact = await watched(return_routing=True)

    errors = [logit_error(each["logits"], expected["logits"]) for each in (exact, primary)]
    assert errors[0] < F32_TOLERANCE and errors[1] < F16_CACHE_TOLERANCE, errors
    if used:
        assert (exact["routing"]["experts"] == expected["experts"][:-1]).all()
    return errors


async def tiny_model(name, tuning="own", split=False):
    """`split` lowers the binding limit for weights, though not for the other buffers."""

    async def request_adapter(features):
        adapter = await tuned_adapter(tuning)
        small = replace(adapter.tuning, binding_bytes=SMALL_BINDING_BYTES)
        return replace(adapter, tuning=small) if split else adapter

    with ExitStack() as patches:
        patches.enter_context(patch("webmoe.engine.request_adapter", request_adapter))
        if tuning == "own":
            patches.enter_context(one_device())
        if split:
            patches.enter_context(patch.object(Planner, "_binds", return_value=True))
        return await matches_transformers(
            url_of(f"{name}.gguf"), url_of(f"{name}.npz"), load_options()
        )
