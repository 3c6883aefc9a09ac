import { html } from "../drawing/dom.js";
import { optionFace } from "../drawing/options.js";
import { gettext } from "../drawing/words.js";

/** @import {Option, Question, Widget, WidgetOptions} from "../types.js" */

/**
 * @param {Question<{options: Option[]}>} question
 * @param {WidgetOptions} host
 * @returns {Widget}
 */
export function create({ format: { options } }, { mediaUrl, changed }, hint = gettext("Choose all that apply.")) {
  const boxes = options.map(({ value }) => html("input", { type: "checkbox", value }));
  const element = html(
    "div",
    { class: "options" },
    html("span", { class: "hint" }, hint),
    ...options.map((option, index) =>
      html("label", { class: "option" }, boxes[index], html("span", {}, optionFace(option, mediaUrl))),
    ),
  );
  element.addEventListener("change", changed);

  const chosen = () => options.filter((_, index) => boxes[index].checked);
  return {
    element,
    value: () =>
      chosen()
        .map(({ value }) => value)
        .join("|"),
    restore(value) {
      for (const box of boxes) box.checked = value.split("|").includes(box.value);
    },
    focus: () => boxes[0].focus({ preventScroll: true }),
    describe: () =>
      chosen()
        .map(({ label }) => label)
        .join(", "),
  };
}
