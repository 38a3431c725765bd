"""The weight store as the engine uses it."""

import webmoe
from checks.store_checks import source_of
from webmoe.errors import WebmoeError


async def next_token(source, token):
    engine = await webmoe.load(source_of(source), background_download=False)
    try:
        response = await engine.completions.create(prompt=[token], max_tokens=1, temperature=0)
        stats = await engine.stats()
        return {"token": response["choices"][0]["token_ids"][0], **stats["weights"]}
    finally:
        await engine.unload()


async def refusal(source):
    try:
        await (await webmoe.load(source)).unload()
    except WebmoeError as error:
        return str(error)
