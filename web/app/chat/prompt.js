// Turns a branch of a chat into API messages that fit the model's context.

import { formatCount } from "../format.js";

const MAX_ANSWER_RESERVE = 1024;
// Leaving out turns changes the start of the prompt, so the model must read all of it again.
// Cutting deeper than needed lets the next few turns keep the same start.
const FILL_AFTER_CUT = 0.75;

export class TooLongError extends Error {
  constructor(promptTokens, contextLength) {
    const [needed, available] = [promptTokens, promptRoom(contextLength)].map(formatCount);
    super(
      `This is too long: it takes ${needed} tokens, and the model has room for ${available} ` +
        "beside its answer. Shorten it or attach less.",
    );
    this.promptTokens = promptTokens;
  }
}

/** The tokens that a prompt may take while leaving room for an answer. */
export function promptRoom(contextLength) {
  return contextLength - Math.min(MAX_ANSWER_RESERVE, Math.floor(contextLength / 4));
}

/**
 * The prompt without the first `omittedTurns` turns. The system prompt always stays, and so do
 * attachments: those of omitted turns move to the first turn that is kept.
 */
function buildPrompt(systemPrompt, path, omittedTurns) {
  const turns = turnsOf(path);
  const [first, ...rest] = turns.slice(omittedTurns);
  const attachments = turns.slice(0, omittedTurns + 1).flatMap((turn) => turn.attachments);
  const messages = [{ ...first, attachments }, ...rest].flatMap((turn) => [
    { role: "user", content: withAttachments(turn) },
    { role: "assistant", content: turn.answer },
  ]);
  messages.pop(); // the answer that is about to be written
  return systemPrompt.trim() ? [{ role: "system", content: systemPrompt }, ...messages] : messages;
}

/** The prompt with as many turns left out as must be. Throws if even the last is too long. */
export async function fitPrompt(engine, systemPrompt, path) {
  const room = promptRoom(engine.info.contextLength);
  const measure = (omittedTurns) => measurePrompt(engine, systemPrompt, path, omittedTurns);
  const lastTurn = turnsOf(path).length - 1;
  const previousCut = Math.min(path.at(-2)?.omittedTurns ?? 0, lastTurn);
  for (const omittedTurns of new Set([0, previousCut])) {
    const prompt = await measure(omittedTurns);
    if (prompt.promptTokens <= room) return prompt;
  }

  let best = await shortestPrompt(engine, systemPrompt, path);
  for (let tooFew = previousCut; best.omittedTurns - tooFew > 1;) {
    const prompt = await measure(Math.floor((tooFew + best.omittedTurns) / 2));
    if (prompt.promptTokens <= room * FILL_AFTER_CUT) best = prompt;
    else tooFew = prompt.omittedTurns;
  }
  return best;
}

/** The prompt with all turns but the last left out. Throws if even that is too long. */
export async function shortestPrompt(engine, systemPrompt, path) {
  const prompt = await measurePrompt(engine, systemPrompt, path, turnsOf(path).length - 1);
  const { contextLength } = engine.info;
  if (prompt.promptTokens <= promptRoom(contextLength)) return prompt;
  throw new TooLongError(prompt.promptTokens, contextLength);
}

async function measurePrompt(engine, systemPrompt, path, omittedTurns) {
  const messages = buildPrompt(systemPrompt, path, omittedTurns);
  return { messages, omittedTurns, promptTokens: await engine.countTokens({ messages }) };
}

// A turn is a question and its answer. Many templates insist that the two alternate.
function turnsOf(path) {
  const turns = [];
  for (const { role, content, attachments = [] } of path) {
    if (role === "user") turns.push({ question: content, attachments, answer: "" });
    else if (turns.length > 0) turns.at(-1).answer += content;
  }
  return turns;
}

function withAttachments({ question, attachments }) {
  const files = attachments.map(
    ({ name, text }) => `<file name=${JSON.stringify(name)}>\n${text}\n</file>\n\n`,
  );
  return files.join("") + question;
}
