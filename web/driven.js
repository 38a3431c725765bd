// The page's end of webmoe/cli/headless.py: take a job from the terminal and report on it.

/** Runs `work(job, report)`, then tells the terminal that it is done or why it failed. */
export function runDriven(work) {
  const socket = new WebSocket(`ws://${location.host}/${location.hash.slice(1)}`);
  const report = (event, details) => socket.send(JSON.stringify({ event, ...details }));
  socket.onmessage = async ({ data }) => {
    try {
      await work(JSON.parse(data), report);
      report("done");
    } catch (error) {
      report("failed", { code: error.code ?? "internal", message: error.message });
    }
  };
}
