"""Whole models against what transformers computed for them."""

from checks.engines import complete, fetch_arrays, loaded, tokens_of

F32_TOLERANCE = 2e-3  # of the logits' spread
F16_CACHE_TOLERANCE = 2e-2


def logit_error(found, expected):
    return float(abs(found - expected[: len(found)]).max() / expected.std())


async def matches_transformers(url, expected_url, options=None):
    """Through prefill and decode, in both precisions, with all slots and with the fewest."""
    expected = await fetch_arrays(expected_url)
    prompt, tokens = expected["prompt"], expected["tokens"].tolist()
    watched = {"return_logits": True, "return_routing": True}
    async with loaded(url, context_length=64, **(options or {})) as engine:
        used = engine.info["expertsUsed"]
        assert await tokens_of(engine, prompt, len(tokens)) == tokens
        primary = await complete(engine, prompt, len(tokens), **watched)
        await engine.activate_fallback()
        exact = await complete(engine, prompt, len(tokens), **watched)

    errors = [logit_error(each["logits"], expected["logits"]) for each in (exact, primary)]
    assert len(exact["logits"]) == len(prompt) + len(tokens) - 1
    assert errors[0] < F32_TOLERANCE and errors[1] < F16_CACHE_TOLERANCE, errors
    assert exact["choices"][0]["token_ids"] == tokens
    if not used:
        return errors
    assert (exact["routing"]["experts"] == expected["experts"][:-1]).all()

    async with loaded(url, context_length=64, expert_slots=used, **(options or {})) as engine:
        assert await tokens_of(engine, prompt, len(tokens)) == tokens
        paged = await complete(engine, prompt, len(tokens), **watched)
        assert (await engine.stats())["experts"]["misses"] > 0
    assert (paged["logits"] == primary["logits"]).all()
    return errors
