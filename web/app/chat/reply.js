import { signal } from "@preact/signals";
import { throttle } from "../timing.js";
import { fitPrompt } from "./prompt.js";

const REDRAW_MILLISECONDS = 50;
const SAVE_MILLISECONDS = 500;

/** One answer while it is being written. */
export class Reply {
  message; // a signal that trails the text by one redraw
  prefill = signal(null); // { loaded, total } tokens of the prompt
  #latest;
  #abort = new AbortController();
  #redraw;
  #save;

  constructor(message, save) {
    this.id = message.id;
    this.chatId = message.chatId;
    this.message = signal(message);
    this.#latest = message;
    this.#redraw = throttle(() => {
      this.message.value = this.#latest;
    }, REDRAW_MILLISECONDS);
    this.#save = throttle(() => save(this.#latest), SAVE_MILLISECONDS);
  }

  get signal() {
    return this.#abort.signal;
  }

  /** Streams the answer to `path` into the message. Returns its final status. */
  async write(engine, { systemPrompt, path, request }) {
    const startedAt = performance.now();
    const { messages, omittedTurns, promptTokens } = await fitPrompt(engine, systemPrompt, path);
    this.#change({ model: engine.info.name, omittedTurns, promptTokens });
    const onProgress = (progress) => {
      if (progress.phase === "prefill") this.prefill.value = progress;
    };
    const stream = await engine.chat.completions.create(
      { ...request, messages, stream: true },
      { signal: this.signal, onProgress },
    );

    const clock = new TokenClock(startedAt);
    let finishReason = null;
    for await (const { choices } of stream) {
      const { delta, token_ids: tokenIds, finish_reason: reason } = choices[0];
      this.#change({
        content: this.#latest.content + (delta.content ?? ""),
        reasoning: this.#latest.reasoning + (delta.reasoning_content ?? ""),
        ...clock.count(tokenIds?.length ?? 0),
      });
      finishReason = reason ?? finishReason;
    }
    return finishReason === "length" ? "length" : "done";
  }

  /** Stops the engine if it is still at work. Returns the message as it will stay. */
  end(outcome) {
    this.#latest = { ...this.#latest, ...outcome };
    this.#abort.abort();
    return this.#latest;
  }

  #change(fields) {
    this.signal.throwIfAborted();
    this.#latest = { ...this.#latest, ...fields };
    this.#redraw();
    this.#save();
  }
}

/** Speed counts from the first tokens on, so that reading the prompt does not lower it. */
class TokenClock {
  #startedAt;
  #first = null;
  #tokens = 0;

  constructor(startedAt) {
    this.#startedAt = startedAt;
  }

  count(newTokens) {
    if (newTokens === 0) return {};
    const now = performance.now();
    this.#tokens += newTokens;
    this.#first ??= { at: now, tokens: newTokens };
    const seconds = (now - this.#first.at) / 1000;
    return {
      tokens: this.#tokens,
      firstTokenSeconds: (this.#first.at - this.#startedAt) / 1000,
      ...(seconds > 0 && { tokensPerSecond: (this.#tokens - this.#first.tokens) / seconds }),
    };
  }
}
