import { useApp } from "../context.js";
import { Button } from "../parts/buttons.jsx";
import { Callout } from "../parts/feedback.jsx";

/** Anyone can write a link, so its host is not even contacted before a click. */
export function Suggestion() {
  const { picker, support } = useApp();
  const address = picker.suggested.value;
  if (!address || !support.value?.ok) return null;
  const actions = (
    <>
      <Button tone="primary" onClick={() => picker.considerAddress(address)}>
        See what it needs
      </Button>
      <Button onClick={() => picker.dismissSuggestion()}>No thanks</Button>
    </>
  );
  return (
    <Callout title="The link you followed suggests a model" actions={actions}>
      <code>{address}</code>
    </Callout>
  );
}
