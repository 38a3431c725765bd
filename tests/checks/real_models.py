"""Models with real weights."""

from checks.engines import loaded


async def chat(url, messages, count):
    async with loaded(url, context_length=256) as engine:
        answer = await engine.chat.completions.create(
            messages=messages, max_tokens=count, temperature=0
        )
        [choice], heap_bytes = answer["choices"], (await engine.stats())["heapBytes"]
    return {
        "promptTokens": answer["usage"]["prompt_tokens"],
        "tokens": choice["token_ids"],
        "text": choice["message"]["content"],
        "finishReason": choice["finish_reason"],
        "heapBytes": heap_bytes,
    }
