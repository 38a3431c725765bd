// The file that chats are exported to and imported from. docs/page.md describes it.

import * as v from "valibot";
import { formatBytes } from "../format.js";

const FORMAT = "webmoe-chats";
const VERSION = 1;
const MAX_BYTES = 200e6;

const Id = v.pipe(v.string(), v.nonEmpty());
const Amount = v.pipe(v.number(), v.finite(), v.minValue(0));
const Time = v.pipe(Amount, v.maxValue(8.64e15));

const Message = v.object({
  id: Id,
  parentId: v.nullable(Id),
  role: v.picklist(["user", "assistant"]),
  content: v.string(),
  createdAt: Time,
  attachments: v.optional(v.array(v.object({ name: v.string(), text: v.string() }))),
  reasoning: v.optional(v.string()),
  model: v.optional(v.string()),
  status: v.optional(v.picklist(["done", "unfinished", "stopped", "length", "failed"])),
  error: v.optional(v.string()),
  omittedTurns: v.optional(v.pipe(Amount, v.integer())),
  promptTokens: v.optional(Amount),
  tokens: v.optional(Amount),
  firstTokenSeconds: v.optional(Amount),
  tokensPerSecond: v.optional(Amount),
});

const Chat = v.object({
  id: Id,
  title: v.string(),
  createdAt: Time,
  updatedAt: Time,
  messages: v.pipe(
    v.array(Message),
    v.check(isTree, "each message needs its own id, and must come after its parent"),
  ),
});

const Archive = v.object({ chats: v.array(Chat) });

function isTree(messages) {
  const seen = new Set([null]);
  for (const { id, parentId } of messages) {
    if (seen.has(id) || !seen.has(parentId)) return false;
    seen.add(id);
  }
  return true;
}

/** `chats` hold their `messages`, parents first. */
export function writeArchive(chats) {
  const withoutChatIds = (key, value) => (key === "chatId" ? undefined : value);
  const text = JSON.stringify({ format: FORMAT, version: VERSION, chats }, withoutChatIds, 1);
  return new Blob([text], { type: "application/json" });
}

/** The chats in `file`, checked whole. Throws if anything in it is wrong. */
export async function readArchive(file) {
  const refusal = (cause) => new Error(`Nothing was imported: ${file.name} ${cause}`);
  if (file.size > MAX_BYTES) throw refusal(`is larger than ${formatBytes(MAX_BYTES)}.`);
  const data = await new Response(file).json().catch(() => {
    throw refusal("is not JSON, or is cut short. Choose a file made by Export.");
  });
  if (data?.format !== FORMAT) throw refusal("is not a webmoe export. Choose one made by Export.");
  if (data.version !== VERSION) {
    throw refusal(`is not in version ${VERSION} of the format. Update this page and try again.`);
  }
  const { success, output, issues } = v.safeParse(Archive, data, { abortEarly: true });
  if (success) return output.chats;
  throw refusal(`is damaged at ${v.getDotPath(issues[0])} (${issues[0].message.slice(0, 200)}).`);
}
