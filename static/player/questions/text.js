import { html } from "../drawing/dom.js";

/** @import {Question, Widget, WidgetOptions} from "../types.js" */

/**
 * @param {Question<{max_length: number}>} question
 * @param {WidgetOptions} host
 * @returns {Widget}
 */
export function create({ format }, { id, changed }) {
  const element = html("textarea", { rows: 4, maxlength: format.max_length, "aria-labelledby": `${id}-prompt` });
  element.addEventListener("input", changed);
  return {
    element,
    value: () => element.value,
    restore(value) {
      element.value = value;
    },
    focus: () => element.focus({ preventScroll: true }),
  };
}
