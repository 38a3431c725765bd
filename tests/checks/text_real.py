"""Structured output from real weights."""

import json

import webmoe

PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 30},
        "age": {"type": "integer", "minimum": 0, "maximum": 150},
    },
    "required": ["name", "age"],
}
WEATHER = {
    "name": "get_weather",
    "description": "The weather in a city",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
}


async def granite(url, **options):
    engine = await webmoe.load(url, context_length=512, **options)

    async def ask(*messages, **request):
        response = await engine.chat.completions.create(
            messages=[{"role": role, "content": content} for role, content in messages],
            temperature=0,
            max_tokens=48,
            **request,
        )
        return response["choices"][0]

    try:
        person = await ask(
            ("system", "Answer in JSON."),
            ("user", "Ada is 36 years old."),
            response_format={"type": "json_schema", "json_schema": {"schema": PERSON}},
        )
        assert person["finish_reason"] == "stop", person
        assert json.loads(person["message"]["content"]) == {"name": "Ada", "age": 36}, person

        texts = {"json": person["message"]["content"]}
        for tool_choice in ("auto", "required"):
            choice = await ask(
                ("user", "What is the weather in Oslo?"),
                tools=[{"type": "function", "function": WEATHER}],
                tool_choice=tool_choice,
            )
            assert choice["finish_reason"] == "tool_calls", choice
            [call] = [call["function"] for call in choice["message"]["tool_calls"]]
            assert call["name"] == "get_weather", choice
            assert json.loads(call["arguments"]) == {"city": "Oslo"}, choice
            texts[tool_choice] = call
        return texts
    finally:
        await engine.unload()
