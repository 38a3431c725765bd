import { render } from "preact";
import { createApp, startApp } from "./app.js";
import { AppContext } from "./ui/context.js";
import { Layout } from "./ui/shell/layout.jsx";
import "./styles/index.css";

const app = createApp();
render(
  <AppContext.Provider value={app}>
    <Layout />
  </AppContext.Provider>,
  document.getElementById("app"),
);
startApp(app);
