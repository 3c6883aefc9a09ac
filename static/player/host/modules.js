/** Loading a stimulus kind's renderer, or an answer format's widget, by name. */

/** A module did not load. A browser remembers that until the page is loaded again. */
export class NotLoaded extends Error {
  /**
   * @param {string} url
   * @param {unknown} cause
   */
  constructor(url, cause) {
    super(`${url} did not load: ${cause}`);
    this.url = url;
  }
}

/** @type {Map<string, Promise<any>>} */
const loaded = new Map();

/**
 * @param {"stimuli" | "questions"} folder
 * @param {string} kind
 */
export function load(folder, kind) {
  const path = `../${folder}/${kind}.js`;
  if (!loaded.has(path)) {
    const failed = (/** @type {unknown} */ error) =>
      Promise.reject(new NotLoaded(new URL(path, import.meta.url).href, error));
    loaded.set(path, import(path).catch(failed));
  }
  return loaded.get(path);
}
