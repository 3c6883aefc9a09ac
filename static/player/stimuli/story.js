import { html } from "../drawing/dom.js";

/**
 * @param {{paragraphs: string[]}} story
 * @returns {import("../types.js").Rendering}
 */
export function create({ paragraphs }) {
  return { element: html("div", { class: "story" }, ...paragraphs.map((text) => html("p", {}, text))) };
}
