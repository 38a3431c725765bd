/** Installs the service worker, and offers each new version of the site once it is whole. */
export async function keepOffline(notices) {
  const container = navigator.serviceWorker;
  if (!container) return;

  // Every tab moves to a new version at once: none goes on with old code and new files. A tab that
  // had no worker, or that of a site around this one, is only being adopted.
  const script = new URL("sw.js", document.baseURI).href;
  let followsUpdates = container.controller?.scriptURL === script;
  container.addEventListener("controllerchange", () => {
    if (followsUpdates) location.reload();
    followsUpdates = container.controller?.scriptURL === script;
  });

  const registration = await container.register(script);
  const update = () => {
    followsUpdates = true;
    if (registration.waiting) registration.waiting.postMessage("take over");
    else location.reload();
  };
  const offerUpdate = () => {
    if (!registration.waiting || !registration.active) return;
    notices.show("A new version of webmoe is ready. Updating reloads its open tabs.", {
      action: { label: "Update", run: update },
    });
  };
  const watchInstall = () => registration.installing?.addEventListener("statechange", offerUpdate);
  registration.addEventListener("updatefound", watchInstall);
  watchInstall();
  offerUpdate();
}
