/** A step's text. */

import { html } from "../drawing/dom.js";

/** @param {string} markup The server renders the Markdown, with raw HTML switched off. */
export function prose(markup) {
  const text = html("div", { class: "prose" });
  text.innerHTML = markup;
  for (const link of text.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noreferrer" });
  return text;
}
