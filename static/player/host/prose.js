/** A step's text, and its pictures. */

import { html } from "../drawing/dom.js";

const FIRST_PATIENCE_MS = 20_000;
const LONGEST_WAIT_MS = 8000;

/** @param {number} time_ms */
const wait = (time_ms) => new Promise((resolve) => setTimeout(resolve, time_ms));

/** @param {string} markup The server renders the Markdown, with raw HTML switched off. */
export function prose(markup) {
  const text = html("div", { class: "prose" });
  text.innerHTML = markup;
  // The screen's title is its one first-level heading.
  for (const heading of text.querySelectorAll("h1")) heading.replaceWith(html("h2", {}, ...heading.childNodes));
  for (const link of text.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noreferrer" });
  return text;
}

/**
 * Settles once every picture can be drawn. One that fails or stalls is asked for again, with more patience.
 * @param {HTMLImageElement[]} pictures
 * @param {() => void} failed Called at a picture's first failure.
 */
export function picturesLoaded(pictures, failed) {
  /** @param {HTMLImageElement} picture */
  async function load(picture) {
    const address = picture.src;
    for (let failures = 0; ; failures += 1) {
      const outcome = new Promise((resolve) => Object.assign(picture, { onload: resolve, onerror: resolve }));
      if (!picture.complete) await Promise.race([outcome, wait(FIRST_PATIENCE_MS * (failures + 1))]);
      if (picture.complete && picture.naturalWidth) return;
      if (!failures) failed();
      await wait(Math.min(500 * 2 ** failures, LONGEST_WAIT_MS));
      if (!(picture.complete && picture.naturalWidth)) picture.src = `${address}?try=${failures + 2}`;
    }
  }
  return Promise.all(pictures.map(load));
}
