/** The loader in the Go toolchain's wasm_exec.js. */
declare class Go {
  importObject: WebAssembly.Imports;
  run(instance: WebAssembly.Instance): Promise<void>;
}

/** What the build tells the service worker. */
declare const RELEASE: { name: string; files: string[]; later: string[] };
