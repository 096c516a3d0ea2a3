// Keeps the site for use offline, and tells of new releases. Over plain HTTP there is no service worker, and this does nothing.

const hour = 60 * 60 * 1000;

/**
 * @param {(take: () => void) => void} offer is called when a new release is ready, with the function that switches to it
 */
export async function keepOffline(offer) {
  if (!("serviceWorker" in navigator)) return;
  const registration = await navigator.serviceWorker.register("sw.js").catch(() => undefined);
  if (!registration) return;

  const take = () => {
    if (!registration.waiting) return location.reload(); // another tab took it first
    navigator.serviceWorker.addEventListener("controllerchange", () => location.reload());
    registration.waiting.postMessage("take over");
  };
  const check = () => {
    if (registration.waiting && navigator.serviceWorker.controller) offer(take);
  };
  const watch = () => registration.installing?.addEventListener("statechange", check);
  registration.addEventListener("updatefound", watch);
  watch();
  check();
  setInterval(() => registration.update().catch(() => undefined), hour);
}
