import { html } from "../drawing/dom.js";
import { optionFace } from "../drawing/options.js";
import { asPercent, gettext } from "../drawing/words.js";
import { create as createTicks } from "./multiple.js";
import { create as createSlider } from "./slider.js";

/** @import {Option, Question, Widget, WidgetOptions} from "../types.js" */
/** @typedef {Question<{options: Option[], sliders: boolean}>} Weights */

const LINE = {
  minimum: 0,
  maximum: 100,
  low_label: gettext("Not at all likely"),
  middle_label: "",
  high_label: gettext("Very likely"),
  steps: 100,
};

/**
 * The server scales the weights so that they sum to 1.
 * @param {Weights} question
 * @param {WidgetOptions} host
 * @returns {Widget}
 */
export function create(question, host) {
  return question.format.sliders
    ? bySliders(question, host)
    : createTicks(question, host, gettext("Tick all that seem likely."));
}

/**
 * @param {Weights} question
 * @param {WidgetOptions} host
 * @returns {Widget}
 */
function bySliders(question, host) {
  const { options } = question.format;
  const shares = options.map(() => html("span", { class: "share" }));
  const sliders = options.map((_, index) =>
    createSlider({ ...question, format: LINE }, { ...host, id: `${host.id}-${index}`, changed }),
  );
  const weights = () => sliders.map((slider) => Number(slider.value()));
  const unset = () => sliders.filter((slider) => !slider.value());

  function show() {
    const total = weights().reduce((sum, weight) => sum + weight);
    weights().forEach((weight, index) => {
      shares[index].textContent =
        total && sliders[index].value() ? gettext("{share} of the whole", { share: asPercent(weight / total) }) : "";
    });
  }

  function changed() {
    show();
    host.changed();
  }

  const rows = options.map((option, index) =>
    html(
      "div",
      { class: "weight" },
      html(
        "p",
        {},
        html("span", { id: `${host.id}-${index}-prompt` }, optionFace(option, host.mediaUrl)),
        shares[index],
      ),
      sliders[index].element,
    ),
  );
  return {
    element: html("div", { class: "weights" }, ...rows),
    value: () =>
      options
        .flatMap(({ value }, index) => (sliders[index].value() ? `${value}=${sliders[index].value()}` : []))
        .join("|"),
    restore(stored) {
      const given = new Map(stored.split("|").map((part) => [part.replace(/=[^=]*$/, ""), part.replace(/^.*=/, "")]));
      for (const [index, { value }] of options.entries()) sliders[index].restore(given.get(value) ?? "");
      show();
    },
    focus: () => (unset()[0] ?? sliders[0]).focus(),
    problem() {
      if (unset().length === sliders.length) return "";
      if (unset().length) return gettext("Please set every line.");
      return weights().some(Boolean) ? "" : gettext("Please put at least one line above 0.");
    },
    describe: () => options.map(({ label }, index) => `${label}: ${shares[index].textContent}`).join(", "),
  };
}
