// Keeps settings in localStorage, and work in IndexedDB, which holds the largest pastes.
// A slot is a record and the texts that it names. A text is written once, however often its record changes.

/** @typedef {Record<string, Uint8Array>} Texts */

/** @type {Promise<IDBDatabase> | undefined} */
let opened;

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/**
 * Runs use in one transaction, and resolves when that is on disk.
 * @template T
 * @param {IDBTransactionMode} mode
 * @param {(store: IDBObjectStore) => Promise<T>} use
 */
async function transact(mode, use) {
  if (!opened) {
    const request = indexedDB.open("whydrop", 1);
    request.onupgradeneeded = () => request.result.createObjectStore("work");
    opened = result(request);
  }
  const transaction = (await opened).transaction("work", mode);
  const finished = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  const [value] = await Promise.all([use(transaction.objectStore("work")), finished]);
  return value;
}

/**
 * @param {IDBObjectStore} store
 * @param {string} slot
 */
async function textsIn(store, slot) {
  const keys = await result(store.getAllKeys(IDBKeyRange.bound(`${slot}/`, `${slot}/\uffff`)));
  return keys.map((key) => String(key).slice(slot.length + 1));
}

/**
 * @param {string} slot
 * @returns {Promise<{record: string, texts: Texts}>} an empty record if the slot is unused
 */
export function loadWork(slot) {
  return transact("readonly", async (store) => {
    /** @type {Texts} */
    const texts = {};
    for (const id of await textsIn(store, slot)) texts[id] = await result(store.get(`${slot}/${id}`));
    return { record: (await result(store.get(slot))) ?? "", texts };
  });
}

/**
 * @param {string} slot
 * @param {string} record
 * @param {Texts} texts
 */
export function saveWork(slot, record, texts) {
  return transact("readwrite", async (store) => {
    store.put(record, slot);
    const kept = await textsIn(store, slot);
    for (const id of kept) if (!(id in texts)) store.delete(`${slot}/${id}`);
    for (const id in texts) if (!kept.includes(id)) store.put(texts[id], `${slot}/${id}`);
  });
}

const prefix = "whydrop.";

/** @param {string} name */
export function setting(name) {
  try {
    return localStorage.getItem(prefix + name) ?? "";
  } catch {
    return "";
  }
}

/**
 * @param {string} name
 * @param {string} value
 * @returns {boolean} whether the browser keeps it
 */
export function setSetting(name, value) {
  try {
    localStorage.setItem(prefix + name, value);
    return true;
  } catch {
    return false;
  }
}

export async function forgetEverything() {
  for (const key of Object.keys(localStorage)) if (key.startsWith(prefix)) localStorage.removeItem(key);
  await transact("readwrite", (store) => result(store.clear()));
}
