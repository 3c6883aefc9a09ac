/** Loading a stimulus kind's renderer, or an answer format's widget, by name. */

/** @type {Map<string, Promise<any>>} */
const loaded = new Map();

/**
 * @param {"stimuli" | "questions"} folder
 * @param {string} kind
 */
export function load(folder, kind) {
  const path = `../${folder}/${kind}.js`;
  if (!loaded.has(path)) loaded.set(path, import(path));
  return loaded.get(path);
}
