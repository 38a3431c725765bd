/** Installs the service worker, and offers each new version of the site once it is whole. */
export async function keepOffline(notices) {
  const container = navigator.serviceWorker;
  if (!container) return;

  // Every tab moves to a new version at once: none goes on with old code and new files.
  let controller = container.controller;
  container.addEventListener("controllerchange", () => {
    if (controller) location.reload();
    controller = container.controller;
  });

  const registration = await container.register("sw.js");
  const offerUpdate = () => {
    if (!registration.waiting || !registration.active) return;
    notices.show("A new version of webmoe is ready. Updating reloads its open tabs.", {
      action: { label: "Update", run: () => registration.waiting.postMessage("take over") },
    });
  };
  const watchInstall = () => registration.installing?.addEventListener("statechange", offerUpdate);
  registration.addEventListener("updatefound", watchInstall);
  watchInstall();
  offerUpdate();
}
