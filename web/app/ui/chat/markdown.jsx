import { useLayoutEffect, useRef } from "preact/hooks";
import { useApp } from "../context.js";

/** Plain text until the renderer has loaded. */
export function Markdown({ text, streaming = false }) {
  const renderer = useApp().markdown.value;
  if (!renderer) return <p class="markdown plain">{text}</p>;
  return <Rendered renderer={renderer} text={text} streaming={streaming} />;
}

function Rendered({ renderer, text, streaming }) {
  const container = useRef();
  const view = useRef();
  useLayoutEffect(() => {
    view.current ??= renderer.createView(container.current);
    view.current.update(text, streaming);
  }, [text, streaming]);
  return <div ref={container} class="markdown" dir="auto" />;
}
