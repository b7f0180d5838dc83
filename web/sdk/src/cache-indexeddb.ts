import type { Cache } from "./types.js";

/** A catalog cache for pages, workers and extensions. */
export function indexedDBCache(database = "toolsift"): Cache {
  async function transact<T>(mode: IDBTransactionMode, act: (store: IDBObjectStore) => IDBRequest<T>): Promise<T> {
    const opening = indexedDB.open(database, 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore("catalogs");
    const opened = await settled(opening);
    try {
      const transaction = opened.transaction("catalogs", mode);
      const request = act(transaction.objectStore("catalogs"));
      // A request succeeds before its transaction commits, which a full disk can still prevent.
      return await new Promise((resolve, reject) => {
        transaction.oncomplete = () => resolve(request.result);
        transaction.onabort = () => reject(transaction.error ?? new Error("the transaction was aborted"));
      });
    } finally {
      opened.close();
    }
  }
  return {
    get: (key) => transact("readonly", (store) => store.get(key)),
    set: (key, value) => transact("readwrite", (store) => store.put(value, key)),
    delete: (key) => transact("readwrite", (store) => store.delete(key)),
  };
}

function settled<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
