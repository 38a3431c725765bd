import { CircleCheck } from "lucide-preact";
import { useApp } from "../context.js";
import { Button } from "../parts/buttons.jsx";
import { Callout, Working } from "../parts/feedback.jsx";
import { Catalogue } from "./catalogue.jsx";
import { Unsupported } from "./status.jsx";
import { Suggestion } from "./suggestion.jsx";

const OPENERS = [
  "Explain how a rainbow forms, in three sentences",
  "Write a Python function that finds prime numbers",
  "Draft a friendly email that moves a meeting to Friday",
];

/** What a new chat shows: the introduction until a model is started, then ways to begin. */
export function Welcome() {
  const { session } = useApp();
  return (
    <div class="scroller welcome">
      <div class="column">{session.phase.value === "idle" ? <Introduction /> : <Openers />}</div>
    </div>
  );
}

function Introduction() {
  return (
    <>
      <h1>Large AI models, on your own computer</h1>
      <p class="lede">
        webmoe runs the model in this tab, even one larger than your GPU’s memory. There is no
        account, and your chats stay with you.
      </p>
      <Support />
      <Suggestion />
      <Catalogue />
    </>
  );
}

function Support() {
  const support = useApp().support.value;
  if (!support) return <Working>Checking this browser…</Working>;
  if (!support.ok) return <Unsupported />;
  if (support.gpu.software) {
    return (
      <Callout title="This browser can run it, but slowly">
        It has no GPU to use, so it imitates one. Expect seconds for each word.
      </Callout>
    );
  }
  return (
    <p class="supported">
      <CircleCheck />
      This browser can run it, on {support.gpu.name}.
    </p>
  );
}

function Openers() {
  const { conversation, support } = useApp();
  return (
    <div class="openers">
      <img src="icon.svg" alt="" />
      <h1>What is on your mind?</h1>
      {OPENERS.map((content) => (
        <Button key={content} onClick={() => conversation.send({ content, attachments: [] })}>
          {content}
        </Button>
      ))}
      {support.value?.gpu?.software && <Support />}
    </div>
  );
}
