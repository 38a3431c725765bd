import { load, type Message } from "webmoe";

const output = document.querySelector("output") as HTMLOutputElement;

// Vite bundles webmoe.js, and copies the rest of the built site from public/webmoe.
const engine = await load("https://models.example/model.gguf", {
  assetsUrl: "webmoe/",
  onProgress: ({ phase, loaded, total }) => {
    document.title = `${phase} ${loaded}/${total}`;
  },
});

// From here on, this is how one would write it for WebLLM.
const messages: Message[] = [{ role: "user", content: "Hello" }];
const chunks = await engine.chat.completions.create({
  messages,
  temperature: 0,
  max_tokens: 32,
  stream: true,
  stream_options: { include_usage: true },
});
let reply = "";
for await (const chunk of chunks) {
  reply += chunk.choices[0]?.delta.content ?? "";
  if (chunk.usage) reply += `\n${chunk.usage.completion_tokens} tokens`;
}
output.textContent = reply;
