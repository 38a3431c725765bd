import { useEffect, useState } from "preact/hooks";
import { promptRoom, TooLongError } from "../../chat/prompt.js";
import { counted } from "../../format.js";
import { useApp } from "../context.js";
import { Button } from "../parts/buttons.jsx";

/** Offers the context length that would cure `error`, if there is one that fits the GPU. */
export function LongerContext({ error, onChosen }) {
  const { session } = useApp();
  const engine = session.engine.value;
  const [offer, setOffer] = useState(null);
  useEffect(() => {
    if (!engine || !(error instanceof TooLongError)) return;
    session
      .longerContext((tokens) => promptRoom(tokens) >= error.promptTokens)
      .then((tokens) => setOffer({ error, tokens }));
  }, [error, engine]);

  if (!offer?.tokens || offer.error !== error) return null;
  const accept = () => {
    session.setContextLength(offer.tokens);
    onChosen();
  };
  return (
    <Button tone="primary" onClick={accept}>
      Lengthen the context to {counted(offer.tokens, "token")}
    </Button>
  );
}
