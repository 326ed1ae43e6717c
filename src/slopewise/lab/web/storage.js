/** JSON in the browser's storage, which may be full or switched off. Pages work without it. */

/** @typedef {"localStorage" | "sessionStorage"} Area Even naming one can throw. */

/** @param {Area} area @param {string} key */
export function load(area, key) {
  try {
    return JSON.parse(globalThis[area].getItem(key) ?? "null");
  } catch {
    return null;
  }
}

/** @param {Area} area @param {string} key @param {unknown} value */
export function save(area, key, value) {
  try {
    globalThis[area].setItem(key, JSON.stringify(value));
  } catch {
    // What was there stays.
  }
}
