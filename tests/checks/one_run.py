"""The shortest comparison of a model with transformers: one load, one plan, one answer."""

from unittest.mock import patch

from checks.engines import complete, fetch_arrays, loaded
from checks.models import F16_CACHE_TOLERANCE, logit_error
from checks.rig import tuned_adapter


async def matches_transformers(url, expected_url, tuning):
    expected = await fetch_arrays(expected_url)
    tokens = expected["tokens"].tolist()
    with patch("webmoe.engine.request_adapter", lambda _: tuned_adapter(tuning)):
        async with loaded(url, context_length=64) as engine:
            answer = await complete(engine, expected["prompt"], len(tokens), return_logits=True)
    assert answer["choices"][0]["token_ids"] == tokens
    assert logit_error(answer["logits"], expected["logits"]) < F16_CACHE_TOLERANCE
