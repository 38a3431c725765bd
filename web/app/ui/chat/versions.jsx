import { ChevronLeft, ChevronRight } from "lucide-preact";
import { useApp } from "../context.js";
import { IconButton } from "../parts/buttons.jsx";

/** Steps through the edits of a question, or the tries at an answer. */
export function Versions({ message }) {
  const { chats } = useApp();
  const versions = chats.tree.value.children(message.parentId);
  if (versions.length < 2) return null;
  const index = versions.findIndex(({ id }) => id === message.id);
  const stepTo = (version) => ({
    disabled: !version,
    onClick: () => chats.showBranch(version.id),
  });
  return (
    <span class="versions">
      <IconButton icon={ChevronLeft} label="Previous version" {...stepTo(versions[index - 1])} />
      {index + 1} / {versions.length}
      <IconButton icon={ChevronRight} label="Next version" {...stepTo(versions[index + 1])} />
    </span>
  );
}
