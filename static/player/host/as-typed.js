/** Keeping a lab's words as they were typed: in their own direction, and in their own language. */

import { isRightToLeft } from "../drawing/words.js";

const LETTER = /\p{L}/gu;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
// The parts of a screen that hold a lab's words. The player never changes them once they are shown.
const PARAGRAPHS = ".prose :is(p, ul, ol, h1, h2, h3, h4, h5, h6, blockquote, table), .story p";
const LABELS = "legend, .place, .option > span, .ends > span, .weight > p > :first-child";

/**
 * Returns the direction of most of the letters, if any has more. The first letter would mislead, as a foreign name may
 * come first.
 * @param {string} words
 */
export function directionOf(words) {
  const letters = words.match(LETTER) ?? [];
  const rightToLeft = letters.filter((letter) => RIGHT_TO_LEFT.test(letter)).length;
  if (2 * rightToLeft === letters.length) return undefined;
  return 2 * rightToLeft > letters.length ? "rtl" : "ltr";
}

/** Returns words that can be put into a sentence which runs the other way. @param {string} words */
export function apart(words) {
  const direction = directionOf(words);
  if (!direction || (direction === "rtl") === isRightToLeft()) return words;
  return `${direction === "rtl" ? "\u2067" : "\u2066"}${words}\u2069`;
}

/**
 * @param {Element[]} holders
 * @param {string} selector
 */
const within = (holders, selector) => holders.flatMap((holder) => [...holder.querySelectorAll(selector)]);

/**
 * Lays out each paragraph, prompt and label in the direction of its script. Scales keep the study's direction.
 * @param {Element[]} holders
 */
export function inOwnDirections(...holders) {
  for (const holder of holders) holder.classList.add("own-directions");
  for (const paragraph of within(holders, PARAGRAPHS)) {
    // From right to left, the arrows >>>>> would be mirrored.
    const words = paragraph.textContent ?? "";
    const direction = directionOf(words) ?? (/^[^\p{L}]+$/u.test(words) ? "ltr" : undefined);
    if (direction) paragraph.setAttribute("dir", direction);
  }
  for (const label of within(holders, `${LABELS}, .card > h1`)) {
    // What follows the first node is the player's own, such as "(optional)".
    const words = label.firstChild;
    const direction = words instanceof Text && directionOf(words.data);
    if (!direction || (direction === "rtl") === isRightToLeft()) continue;
    if (label.matches("legend, .option > span")) label.setAttribute("dir", direction);
    else words.data = apart(words.data);
  }
}

/**
 * Returns a test of whether the words have changed since now. A page can only ask not to be translated.
 * @param {Element[]} holders
 */
export function watchWords(...holders) {
  const parts = within(holders, `.prose, .story, ${LABELS}`);
  // Tools that help people read may mark words up, or add hyphens that cannot be seen.
  const letters = () => parts.flatMap((part) => part.textContent?.match(LETTER) ?? []).join("");
  const typed = letters();
  return () => letters() !== typed;
}
