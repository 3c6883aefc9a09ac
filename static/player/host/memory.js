/** What the browser keeps between page loads. The study still works where storage is blocked. */

/** @type {Map<string, unknown>} */
const thisPage = new Map();

/**
 * @param {string} name
 * @returns {any}
 */
export function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(`onlooker:${name}`) ?? "null") ?? thisPage.get(name) ?? null;
  } catch {
    return thisPage.get(name) ?? null;
  }
}

/**
 * Returns whether the value will outlast the page. Null forgets it.
 * @param {string} name
 * @param {unknown} value
 */
export function remember(name, value) {
  try {
    if (value === null) localStorage.removeItem(`onlooker:${name}`);
    else localStorage.setItem(`onlooker:${name}`, JSON.stringify(value));
    thisPage.delete(name);
    return true;
  } catch {
    thisPage.set(name, value);
    return false;
  }
}
