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
    onClick: ({ currentTarget }) => {
      chats.showBranch(version.id);
      requestAnimationFrame(() => focusArrow(version, currentTarget.ariaLabel));
    },
  });
  return (
    <span class="versions" id={`versions-${message.id}`}>
      <IconButton icon={ChevronLeft} label="Previous version" {...stepTo(versions[index - 1])} />
      {index + 1} / {versions.length}
      <IconButton icon={ChevronRight} label="Next version" {...stepTo(versions[index + 1])} />
    </span>
  );
}

/** Each version is drawn anew, so the arrow that was pressed is gone. */
function focusArrow({ id }, label) {
  const arrows = [
    ...(document.getElementById(`versions-${id}`)?.querySelectorAll(":enabled") ?? []),
  ];
  (arrows.find(({ ariaLabel }) => ariaLabel === label) ?? arrows[0])?.focus();
}
