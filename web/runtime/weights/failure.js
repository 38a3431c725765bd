/** Not a DOMException: a script's own has no stack, and Pyodide then drops its name. */
export function failure(name, message) {
  return Object.assign(new Error(message), { name });
}
