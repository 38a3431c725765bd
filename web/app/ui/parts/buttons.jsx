import { useSignal } from "@preact/signals";
import { Check, Copy } from "lucide-preact";
import { useRef } from "preact/hooks";
import { copyText } from "../../clipboard.js";

/** `tone` is "plain", "primary", "quiet" or "danger". */
export function Button({ icon: Icon, tone = "plain", children, ...rest }) {
  return (
    <button type="button" class={`button ${tone}`} {...rest}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ icon: Icon, label, tone = "", ...rest }) {
  return (
    <button type="button" class={`icon-button ${tone}`} aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}

export function CopyButton({ text, label }) {
  const copied = useSignal(false);
  const showCopied = (value) => {
    copied.value = value;
  };
  return (
    <IconButton
      icon={copied.value ? Check : Copy}
      label={copied.value ? "Copied" : label}
      onClick={() => copyText(text, showCopied)}
    />
  );
}

/** A button, drawn by the component `as`, that opens the browser's file chooser. */
export function FileButton({ as: Trigger = Button, accept, multiple, onFiles, ...rest }) {
  const input = useRef();
  const takeFiles = () => {
    const files = [...input.current.files];
    input.current.value = ""; // so that the same file can be chosen again
    if (files.length > 0) onFiles(files);
  };
  return (
    <>
      <Trigger {...rest} onClick={() => input.current.click()} />
      <input
        ref={input}
        type="file"
        hidden
        accept={accept}
        multiple={multiple}
        onChange={takeFiles}
      />
    </>
  );
}
