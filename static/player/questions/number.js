import { html } from "../drawing/dom.js";

/** @import {Option, Question, Widget, WidgetOptions} from "../types.js" */

/**
 * @param {Question<{minimum: number, maximum: number, whole: boolean, decline: Option | null}>} question
 * @param {WidgetOptions} host
 * @returns {Widget}
 */
export function create({ format: { minimum, maximum, whole, decline } }, { id, changed }) {
  const input = html("input", {
    type: "number",
    min: minimum,
    max: maximum,
    step: whole ? 1 : "any",
    "aria-labelledby": `${id}-prompt`,
  });
  const declined = html("input", { type: "checkbox" });
  const element = html(
    "div",
    { class: "number" },
    input,
    decline && html("label", { class: "option" }, declined, html("span", {}, decline.label)),
  );
  input.addEventListener("input", () => {
    declined.checked = false;
    changed();
  });
  declined.addEventListener("change", () => {
    input.value = "";
    changed();
  });

  return {
    element,
    value: () => (decline && declined.checked ? decline.value : input.value),
    restore(value) {
      declined.checked = value === decline?.value;
      input.value = declined.checked ? "" : value;
    },
    focus: () => input.focus({ preventScroll: true }),
    problem: () =>
      input.validity.valid ? "" : `Please enter a ${whole ? "whole " : ""}number from ${minimum} to ${maximum}.`,
  };
}
