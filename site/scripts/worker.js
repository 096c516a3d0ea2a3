// Runs the engine off the main thread. The first message is the compiled module; the rest are for wasm/internal/worker.
importScripts("wasm_exec.js");

onmessage = async (/** @type {MessageEvent<WebAssembly.Module>} */ { data: module }) => {
  const go = new Go();
  try {
    await go.run(await WebAssembly.instantiate(module, go.importObject));
  } finally {
    postMessage({ stopped: true });
  }
};
