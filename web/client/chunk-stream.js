/**
 * The chunks of one answer, for `for await`. As with OpenAI's client, aborting `controller` or
 * leaving the loop stops the generation, and the loop ends without an error.
 */
export class ChunkStream {
  controller = new AbortController();
  #waiting = [];
  #ended = false;
  #error;
  #wake = () => {};

  push(chunk) {
    this.#waiting.push(chunk);
    this.#wake();
  }

  end(error) {
    this.#ended = true;
    this.#error ??= error;
    this.#wake();
  }

  async *[Symbol.asyncIterator]() {
    try {
      while (this.#waiting.length > 0 || !this.#ended) {
        if (this.#waiting.length === 0) await this.#change();
        for (const chunk of this.#waiting.splice(0)) {
          if (this.controller.signal.aborted) return;
          yield chunk;
        }
      }
      if (this.#error) throw this.#error;
    } finally {
      if (!this.#ended) this.controller.abort();
    }
  }

  #change() {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }
}
