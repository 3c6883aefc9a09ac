import { html } from "./dom.js";
import { gettext, named } from "./words.js";

/** @typedef {{from_s: number, speaker: string, text: string}} Caption */

/**
 * What has been said in a video so far. The captions stay as a list, since the last words before a cut are often
 * what the question is about. The list starts hidden.
 */
export function captionList() {
  const element = html("div", {
    class: "said",
    role: "log",
    "aria-label": gettext("What is said"),
    tabindex: 0,
    hidden: true,
  });

  /**
   * @param {Caption[]} captions In time order.
   * @param {number} time_s
   */
  function show(captions, time_s) {
    const due = captions.filter(({ from_s }) => from_s <= time_s);
    if (due.length === element.childElementCount) return;
    while (element.childElementCount > due.length) element.lastElementChild?.remove();
    element.append(...due.slice(element.childElementCount).map(line));
    element.scrollTop = element.scrollHeight;
  }

  return { element, show };
}

/** @param {Caption} caption */
function line({ speaker, text }) {
  return html("p", {}, speaker && html("strong", {}, `${named(speaker)}: `), text);
}
