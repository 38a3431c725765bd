// Keeps one whole version of the site for offline use. Models are the engine's to cache.
//
// The bundler fills in SITE_FILES ({ path: integrity hash }) and SITE_VERSION. A version is stored
// only if every file matches its hash, so a half-finished deployment never becomes a mixed cache.

const SCOPE = self.registration.scope;
const CACHE_PREFIX = `webmoe ${SCOPE} `;
const CACHE_NAME = CACHE_PREFIX + SITE_VERSION;
const DESCRIPTION = "site.json";

async function install() {
  const cache = await caches.open(CACHE_NAME);
  const requests = Object.entries(SITE_FILES).map(
    ([path, integrity]) => new Request(path, { integrity, cache: "no-cache" }),
  );
  await cache.addAll(requests);
  await freshOrStored(DESCRIPTION);
}

async function activate() {
  const names = await caches.keys();
  const outdated = names.filter((name) => name.startsWith(CACHE_PREFIX) && name !== CACHE_NAME);
  await Promise.all(outdated.map((name) => caches.delete(name)));
  await self.clients.claim();
}

async function stored(path) {
  const response = await caches.match(path, { cacheName: CACHE_NAME, ignoreVary: true });
  return response ?? fetch(path, { integrity: SITE_FILES[path] });
}

// The bundled model can change while the code stays the same.
async function freshOrStored(path) {
  const cache = await caches.open(CACHE_NAME);
  try {
    await cache.add(new Request(path, { cache: "no-cache" }));
  } catch {
    // Offline, or the host is failing: the stored copy serves.
  }
  return (await cache.match(path, { ignoreVary: true })) ?? Response.error();
}

self.addEventListener("install", (event) => event.waitUntil(install()));
self.addEventListener("activate", (event) => event.waitUntil(activate()));
self.addEventListener("message", (event) => {
  if (event.data === "take over") self.skipWaiting();
});
self.addEventListener("fetch", (event) => {
  const { origin, pathname } = new URL(event.request.url);
  const address = origin + pathname;
  if (!address.startsWith(SCOPE)) return;
  const path = address.replace(/\/$/, "/index.html").slice(SCOPE.length);
  if (path === DESCRIPTION) event.respondWith(freshOrStored(path));
  else if (Object.hasOwn(SITE_FILES, path)) event.respondWith(stored(path));
});
