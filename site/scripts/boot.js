// Loads the WebAssembly, and lends it what is easier said in JavaScript. wasm/internal/browser is the other side.
import * as files from "./files.js";
import * as offline from "./offline.js";
import * as store from "./store.js";

async function compile() {
  const response = await fetch(new URL("whydrop.wasm", import.meta.url));
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  // Compiling while it downloads needs a type that some file servers do not send.
  return response.headers.get("Content-Type") === "application/wasm"
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}

/**
 * Starts the same module again, off the main thread.
 * @param {WebAssembly.Module} module
 */
function startWorker(module) {
  const worker = new Worker(new URL("worker.js", import.meta.url));
  worker.postMessage(module);
  return worker;
}

/** @param {string} message */
function fail(message) {
  const notice = document.createElement("p");
  notice.className = "failure";
  notice.role = "alert";
  notice.textContent = message;
  document.body.append(notice);
}

try {
  const module = await compile();
  const go = new Go();
  Object.assign(globalThis, { whydrop: { ...files, ...offline, ...store, startWorker: () => startWorker(module) } });
  await go.run(await WebAssembly.instantiate(module, go.importObject));
  fail("whydrop stopped unexpectedly. Reload the page; your work is kept.");
} catch (error) {
  fail(`whydrop could not start: ${error instanceof Error ? error.message : error}. It needs a browser with WebAssembly.`);
}
