import { X } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "./buttons.jsx";

/** Open for as long as it is drawn. The browser traps the focus in it and gives it back after. */
export function Modal({ label, kind, onClose, children }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    return () => element.close();
  }, []);
  const closeOnBackdrop = (event) => {
    if (event.target !== dialog.current) return;
    event.preventDefault();
    onClose();
  };
  return (
    <dialog
      ref={dialog}
      class={kind}
      aria-label={label}
      onClose={({ target }) => target.isConnected && onClose()}
      onMouseDown={closeOnBackdrop}
    >
      {children}
    </dialog>
  );
}

export function Dialog({ title, size = "", onClose, children }) {
  return (
    <Modal label={title} kind={`dialog ${size}`} onClose={onClose}>
      <div class="title-bar">
        <h2>{title}</h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </div>
      <div class="dialog-body">{children}</div>
    </Modal>
  );
}
