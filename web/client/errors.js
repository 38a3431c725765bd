/** Every failure has a `code` for programs. docs/errors.md lists them. */
export class WebmoeError extends Error {
  name = "WebmoeError";

  constructor({ code, message, ...details }) {
    super(message);
    Object.assign(this, { code }, details);
  }
}

export function abortedBy(signal) {
  const message = "The call was stopped through its abort signal.";
  return new WebmoeError({ code: "aborted", message, name: "AbortError", cause: signal.reason });
}
