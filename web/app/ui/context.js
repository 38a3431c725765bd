import { createContext } from "preact";
import { useContext } from "preact/hooks";

export const AppContext = createContext(null);

/** The state that app.js creates. Reading a signal in it redraws the component when it changes. */
export function useApp() {
  return useContext(AppContext);
}
