import { ArrowDown } from "lucide-preact";
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { useApp } from "../context.js";
import { IconButton } from "../parts/buttons.jsx";
import { Answer } from "./answer.jsx";
import { Question } from "./question.jsx";
import { useFollow } from "./use-follow.js";

const MESSAGES_PER_FRAME = 4;

export function Thread() {
  const { chats, conversation } = useApp();
  const { scroller, following, jumpToEnd } = useFollow();
  const path = chats.path.value;
  const reply = conversation.reply.value;
  const first = useFirstDrawn(path.length);
  useLayoutEffect(() => {
    if (reply?.chatId === chats.openId.value) jumpToEnd();
  }, [reply]);

  const draw = (message) => (
    <Message key={message.id} message={message} reply={message.id === reply?.id ? reply : null} />
  );
  return (
    <div class="thread-frame">
      <div ref={scroller} class="scroller">
        <div class="thread column">
          <h1 class="spoken">Chat</h1>
          {path.slice(first).map(draw)}
        </div>
      </div>
      {!following.value && (
        <IconButton icon={ArrowDown} tone="jump" label="Jump to the end" onClick={jumpToEnd} />
      )}
    </div>
  );
}

/** Memoized, so that a new message does not redraw all the earlier ones. */
function Message({ message, reply }) {
  const Kind = message.role === "user" ? Question : Answer;
  return useMemo(() => <Kind message={message} reply={reply} />, [message, reply]);
}

/** A long chat opens at its end, and its earlier messages follow a few at a time. */
function useFirstDrawn(length) {
  const [drawnFrom, setDrawnFrom] = useState(Infinity);
  const first = Math.min(drawnFrom, Math.max(0, length - MESSAGES_PER_FRAME));
  useEffect(() => {
    if (length > 0) setDrawnFrom(Math.max(0, first - MESSAGES_PER_FRAME));
  }, [first, length]);
  return first;
}
