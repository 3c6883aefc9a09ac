import { button, html } from "../drawing/dom.js";
import { optionFace } from "../drawing/options.js";
import { icon, symbol } from "../drawing/symbols.js";
import { gettext } from "../drawing/words.js";

/** @import {Option, Question, Widget, WidgetOptions} from "../types.js" */

const SHORT_LABEL = 16;

/**
 * @param {Question<{options: Option[], scale: boolean}>} question
 * @param {WidgetOptions} host
 * @returns {Widget}
 */
export function create({ required, format: { options, scale } }, { id, mediaUrl, changed, advance }) {
  const radios = options.map(({ value, label }, index) =>
    html("input", {
      type: "radio",
      name: id,
      value,
      "aria-label": !label && gettext("{number} of {total}", { number: index + 1, total: options.length }),
    }),
  );
  // Beside options that are numbers, the key 7 would be taken to mean 7 and not the seventh.
  const hasShortcuts = !options.some(({ label }) => /^[^\p{L}]?\p{Nd}/u.test(label));
  const isCompact = options.length % 2 === 0 && options.every(({ label }) => label.length <= SHORT_LABEL);
  const areArrows = options.every((option) => option.symbol.startsWith("arrow-"));
  const element = html(
    "div",
    { class: `options ${scale ? "scale" : areArrows ? "compact arrows" : isCompact ? "compact" : ""}` },
    ...options.map((option, index) =>
      html(
        "label",
        { class: option.symbol ? "option pictured" : "option" },
        radios[index],
        option.symbol && icon(symbol(option.symbol)),
        html("span", {}, optionFace(option, mediaUrl)),
        hasShortcuts && index < 9 && html("kbd", { "aria-hidden": "true" }, String(index + 1)),
      ),
    ),
  );
  element.addEventListener("change", changed);
  element.addEventListener("keydown", (event) => {
    // Where the options are arrows, an arrow key means its own, and not the next in the list.
    const arrow = event.key.replace("Arrow", "arrow-").toLowerCase();
    const byArrow = radios[options.findIndex((option) => option.symbol === arrow)];
    const radio = byArrow ?? (hasShortcuts && /^[1-9]$/.test(event.key) && radios[Number(event.key) - 1]);
    if (!radio || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (event.repeat) return;
    radio.checked = true;
    changed();
    if (byArrow) radio.focus();
    else advance();
  });

  const chosen = () => radios.find((radio) => radio.checked);
  const clear = button(gettext("Clear the answer"), "link", () => {
    for (const radio of radios) radio.checked = false;
    changed();
  });
  return {
    element: required ? element : html("div", {}, element, clear),
    value: () => chosen()?.value ?? "",
    restore(value) {
      for (const radio of radios) radio.checked = radio.value === value;
    },
    focus: () => (chosen() ?? radios[0]).focus({ preventScroll: true }),
    hasArrows: areArrows,
    describe: (value) => options.find((option) => option.value === value)?.label || value,
  };
}
