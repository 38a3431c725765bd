import { useId, useLayoutEffect, useRef } from "preact/hooks";

/** Gives its one control a label and a hint. `children` is a function of the control's props. */
export function Field({ label, hint, children }) {
  const id = useId();
  return (
    <div class="field">
      <div>
        <label for={id}>{label}</label>
        {hint && <p id={`${id}-hint`}>{hint}</p>}
      </div>
      {children({ id, "aria-describedby": hint && `${id}-hint` })}
    </div>
  );
}

/** `options` are [value, text] pairs. Values keep their types. */
export function Select({ label, hint, options, value, onChange }) {
  return (
    <Field label={label} hint={hint}>
      {(props) => (
        <select {...props} onChange={(event) => onChange(options[event.target.selectedIndex][0])}>
          {options.map(([option, text]) => (
            <option key={text} selected={option === value}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

/**
 * A text box that grows with its text, and takes the focus when `focusKey` changes.
 * Enter calls `onSubmit`; Shift+Enter starts a new line.
 */
export function MessageBox({ text, onSubmit, onEscape, focusKey, ...rest }) {
  const box = useRef();
  useLayoutEffect(() => {
    box.current.style.height = "auto";
    box.current.style.height = `${box.current.scrollHeight}px`;
  }, [text.value]);
  useLayoutEffect(() => {
    if (!isTouchScreen()) box.current.focus();
  }, [focusKey]);

  const onKeyDown = (event) => {
    if (isComposing(event)) return;
    if (event.key === "Escape") onEscape();
    if (event.key !== "Enter" || event.shiftKey || isTouchScreen()) return;
    event.preventDefault();
    onSubmit();
  };
  const onInput = (event) => {
    text.value = event.target.value;
  };
  return (
    <textarea
      ref={box}
      rows={1}
      dir="auto"
      value={text.value}
      onInput={onInput}
      onKeyDown={onKeyDown}
      {...rest}
    />
  );
}

/** Safari ends a composition before it reports the Enter that did so, with this key code. */
export function isComposing(event) {
  return event.isComposing || event.keyCode === 229;
}

// There, focus raises a keyboard over half the page, and that keyboard has no Shift+Enter.
function isTouchScreen() {
  return matchMedia("(pointer: coarse)").matches;
}
