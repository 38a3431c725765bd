import OpenAI from "openai";
import { load } from "webmoe";

const engine = await load("https://models.example/model.gguf", { assetsUrl: "webmoe/" });
// No request leaves the page, so there is no key to keep secret.
const client = new OpenAI({ fetch: engine.fetch, apiKey: "none", dangerouslyAllowBrowser: true });
const request = {
  model: engine.info.name,
  messages: [{ role: "user", content: "Hello" }],
  temperature: 0,
};

// Stop an answer.
const unwanted = await client.chat.completions.create({ ...request, stream: true });
let chunksBeforeStop = 0;
for await (const _ of unwanted) {
  chunksBeforeStop += 1;
  unwanted.controller.abort();
}

// Stream one.
const stream = client.chat.completions.stream({ ...request, max_completion_tokens: 32 });
const reply = await stream.finalContent();

// Have the model call a tool.
const parameters = {
  type: "object",
  properties: { room: { enum: ["kitchen", "hall"] } },
  required: ["room"],
  additionalProperties: false,
};
const calling = client.chat.completions.stream({
  ...request,
  tools: [{ type: "function", function: { name: "light_on", parameters, strict: true } }],
  tool_choice: { type: "function", function: { name: "light_on" } },
});
const call = await calling.finalFunctionToolCall();

document.querySelector("output").textContent = JSON.stringify({ chunksBeforeStop, reply, call });
