// Times the same answer from webmoe.js alone, and from the chat page in a frame.

import { runDriven } from "../driven.js";
import { load } from "../webmoe.js";

const SYSTEM_PROMPT = "You are a helpful assistant.";
const QUESTION = "Write a very long story about a lighthouse keeper, in twenty chapters.";

async function until(find) {
  while (!(await find())) await new Promise((resolve) => setTimeout(resolve, 5));
  return find();
}

async function* bareAnswers({ modelUrl, sampling }) {
  const engine = await load(new URL(`../${modelUrl}`, location).href);
  await until(async () => (await engine.stats()).weights.download.state !== "running");
  const messages = [
    { role: "system", content: SYSTEM_PROMPT },
    { role: "user", content: QUESTION },
  ];
  try {
    for (;;) {
      const startedAt = performance.now();
      const stream = await engine.chat.completions.create({ ...sampling, messages, stream: true });
      let tokens = 0;
      for await (const { choices } of stream) tokens += choices[0].token_ids?.length ?? 0;
      yield { tokens, seconds: (performance.now() - startedAt) / 1000 };
    }
  } finally {
    await engine.unload();
  }
}

/** From Enter to the finished answer on the screen, with the expert map showing. */
async function* pageAnswers({ sampling }) {
  for (const [name, value] of Object.entries({ ...sampling, systemPrompt: SYSTEM_PROMPT })) {
    localStorage.setItem(`webmoe.v1.${name}`, JSON.stringify(value));
  }
  const frame = Object.assign(document.createElement("iframe"), { width: 1360, height: 860 });
  Object.assign(frame.style, { scale: "0.5", transformOrigin: "0 0" }); // all of it gets painted
  frame.src = "../";
  document.body.append(frame);
  const find = (selector) => () => {
    const failure = frame.contentDocument.querySelector("[role=alert]");
    if (failure) throw new Error(failure.textContent);
    return frame.contentDocument.querySelector(selector);
  };
  try {
    await until(find(".dot.ready"));
    for (;;) {
      const box = await until(find("textarea"));
      box.value = QUESTION;
      box.dispatchEvent(new Event("input"));
      await until(find(".send:enabled"));
      const startedAt = performance.now();
      box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
      const { textContent } = await until(find("[aria-busy=false] .figures"));
      const tokens = Number(/([\d,]+) tokens?$/.exec(textContent)[1].replace(",", ""));
      yield { tokens, seconds: (performance.now() - startedAt) / 1000 };
      find(".side.left > .button")().click(); // New chat
      await until(find(".openers"));
    }
  } finally {
    frame.remove();
  }
}

runDriven(async (job, report) => {
  for (const [way, answers] of Object.entries({ bare: bareAnswers, page: pageAnswers })) {
    let run = 0; // the first only warms up
    for await (const answer of answers(job)) {
      if (run > 0) report("answer", { way, ...answer });
      if (++run > job.repeats) break;
    }
  }
});
