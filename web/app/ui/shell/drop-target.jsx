import { useSignal } from "@preact/signals";
import { FileUp } from "lucide-preact";
import { useLayoutEffect } from "preact/hooks";
import { useApp } from "../context.js";

/** Takes files dropped anywhere on the page. */
export function DropTarget() {
  const { takeFiles } = useApp();
  const depth = useSignal(0); // a drag enters each element before it leaves the last
  useLayoutEffect(() => {
    const listening = new AbortController();
    const onFiles = (type, handle) => {
      const listener = (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        handle?.(event.dataTransfer);
      };
      addEventListener(type, listener, { signal: listening.signal });
    };
    onFiles("dragover");
    onFiles("dragenter", () => depth.value++);
    onFiles("dragleave", () => depth.value--);
    onFiles("drop", ({ files }) => {
      depth.value = 0;
      takeFiles([...files]);
    });
    return () => listening.abort();
  }, []);
  if (depth.value <= 0) return null;
  return (
    <div class="drop-target">
      <FileUp />
      <p>Drop a text or PDF file to attach it, or a GGUF model to run it</p>
    </div>
  );
}
