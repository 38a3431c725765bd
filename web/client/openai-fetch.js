// Answers OpenAI's HTTP requests from an engine, for clients that accept a `fetch` of their own.

import { WebmoeError } from "./errors.js";

const CALLERS_FAULTS = new Set([
  "bad-parameter",
  "context-full",
  "messages-rejected",
  "no-chat-template",
  "text-too-long",
  "unknown-endpoint",
  "unsupported-schema",
]);

export async function openAiFetch(engine, request) {
  const { pathname } = new URL(request.url);
  if (request.method === "GET" && pathname.endsWith("/models")) {
    const model = { id: engine.info.name, object: "model", created: 0, owned_by: "webmoe" };
    return jsonResponse({ object: "list", data: [model] });
  }
  if (request.method !== "POST" || !pathname.endsWith("/completions")) {
    const message = `webmoe answers chat/completions, completions and models, not ${pathname}.`;
    return jsonResponse(errorBody({ code: "unknown-endpoint", message }), 404);
  }

  const { completions } = pathname.endsWith("/chat/completions") ? engine.chat : engine;
  try {
    const body = await readBody(request);
    const answer = await completions.create(body, { signal: request.signal });
    return body.stream ? eventStream(answer, request) : jsonResponse(answer);
  } catch (error) {
    request.signal.throwIfAborted();
    return jsonResponse(errorBody(error), CALLERS_FAULTS.has(error.code) ? 400 : 500);
  }
}

async function readBody(request) {
  const body = await request.json().catch(() => null);
  if (body && typeof body === "object" && !Array.isArray(body)) return body;
  const message = "The request's body must be a JSON object.";
  throw new WebmoeError({ code: "bad-parameter", message });
}

function eventStream(chunks, request) {
  const iterator = chunks[Symbol.asyncIterator]();
  const event = (text) => new TextEncoder().encode(`data: ${text}\n\n`);
  const body = new ReadableStream({
    async pull(controller) {
      const { value, done } = await iterator.next().catch((error) => ({ value: errorBody(error) }));
      request.signal.throwIfAborted();
      controller.enqueue(event(done ? "[DONE]" : toJson(value)));
      if (done) controller.close();
    },
    cancel: () => chunks.controller.abort(),
  });
  return new Response(body, { headers: { "Content-Type": "text/event-stream" } });
}

function errorBody({ code, message, param = null }) {
  const type = CALLERS_FAULTS.has(code) ? "invalid_request_error" : "server_error";
  return { error: { message, type, param, code } };
}

function jsonResponse(value, status = 200) {
  const headers = { "Content-Type": "application/json", "X-Should-Retry": "false" };
  return new Response(toJson(value), { status, headers });
}

function toJson(value) {
  return JSON.stringify(value, (_, item) => (ArrayBuffer.isView(item) ? [...item] : item));
}
