"""Asks a question, and looks at the logits and the experts behind the answer."""

import json

import webmoe


async def main():
    engine = await webmoe.load("https://models.example/model.gguf")
    answer = await engine.chat.completions.create(
        messages=[{"role": "user", "content": "Hello"}],
        temperature=0,
        max_tokens=32,
        return_logits=True,
        return_routing=True,
    )
    await engine.unload()

    experts = answer["routing"]["experts"]  # a NumPy array: [token, layer, k]
    return json.dumps(
        {
            "reply": answer["choices"][0]["message"]["content"],
            "likeliest_last_token": int(answer["logits"][-1].argmax()),
            "first_token_experts": experts[0].tolist(),
        }
    )
