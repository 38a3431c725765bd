"""One engine's answers to the requests that test_text_engine.py judges."""

import asyncio

import webmoe


async def converse(url, schema):
    engine = await webmoe.load(url, context_length=96)

    def create(question, **request):
        messages = [{"role": "user", "content": question}]
        request = {"temperature": 0, "max_tokens": 12, **request}
        return engine.chat.completions.create(messages=messages, **request)

    async def text(question, **request):
        return (await create(question, **request))["choices"][0]["message"]["content"]

    try:
        questions = ["Hello", "What is this?"]
        alone = [await text(question) for question in questions]
        stop = alone[0][5:8]
        seen = {"alone": alone, "stop": stop, "stopped": await text(questions[0], stop=stop)}

        stream = await create("The router", stream=True, max_tokens=60)
        await anext(stream)
        await stream.aclose()
        seen["together"] = await asyncio.gather(*map(text, questions))

        form = {"type": "json_schema", "json_schema": {"schema": schema}}
        request = {"response_format": form, "temperature": 2, "max_tokens": 60}
        seen["json"] = [await text("Hi", seed=seed, **request) for seed in range(3)]

        full = await create("the " * 60, max_tokens=None, ignore_eos=True)
        return seen | {"full": [full["usage"]["total_tokens"], full["choices"][0]["finish_reason"]]}
    finally:
        await engine.unload()
