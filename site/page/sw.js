// The service worker keeps one release for use offline. The build puts RELEASE above this line:
// its name, the files to keep at once, and those to keep when they are first used.

const service = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const home = service.registration.scope;
// Several copies of the site may share an origin, each under its own path.
const cachePrefix = `whydrop ${home} `;
const cacheName = cachePrefix + RELEASE.name;

async function install() {
  const cache = await caches.open(cacheName);
  await cache.addAll([new Request(home, { cache: "no-cache" }), ...RELEASE.files]);
}

async function activate() {
  const names = await caches.keys();
  await Promise.all(names.filter((name) => name.startsWith(cachePrefix) && name !== cacheName).map((name) => caches.delete(name)));
  await service.clients.claim();
}

/** @param {Request} request */
async function answer(request) {
  const { origin, pathname } = new URL(request.url);
  const address = origin + pathname;
  const cache = await caches.open(cacheName);
  const kept = await cache.match(address === `${home}index.html` ? home : address, { ignoreVary: true });
  if (kept) return kept;
  const response = await fetch(request);
  if (response.ok && RELEASE.later.some((file) => home + file === address)) await cache.put(address, response.clone());
  return response;
}

service.addEventListener("install", (event) => event.waitUntil(install()));
service.addEventListener("activate", (event) => event.waitUntil(activate()));
service.addEventListener("fetch", (event) => {
  if (event.request.method === "GET") event.respondWith(answer(event.request));
});
// A new release waits until the user takes it, or closes every tab.
service.addEventListener("message", () => service.skipWaiting());
