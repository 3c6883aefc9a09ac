/** Ratings that share a name and a scale, drawn as the rows of one grid, and the text between questions. */

import { html } from "../drawing/dom.js";
import { prose } from "./prose.js";

/** @import {Question} from "../types.js" */

/** @param {Question<any>} question */
const kindOf = ({ key, format }) => (format.kind === "slider" || format.scale ? JSON.stringify([key, format]) : "");

/**
 * @param {Question[]} questions
 * @param {HTMLElement[]} fieldsets One for each.
 */
export function inGrids(questions, fieldsets) {
  /** @type {number[][]} */
  const runs = [];
  questions.forEach((question, slot) => {
    const continues =
      slot && !question.html_above && kindOf(question) && kindOf(question) === kindOf(questions[slot - 1]);
    if (continues) runs[runs.length - 1].push(slot);
    else runs.push([slot]);
  });

  /** @param {number[]} slots */
  function gridOf(slots) {
    const rows = slots.map((slot) => fieldsets[slot]);
    if (rows.length === 1) return rows[0];

    // A first line that every row has is said once.
    const [stem] = questions[slots[0]].prompt.split("\n");
    const hasStem = slots.every((slot) => questions[slot].prompt.startsWith(`${stem}\n`));
    for (const row of hasStem ? rows : []) {
      const words = /** @type {Text} */ (row.querySelector("legend")?.firstChild);
      words.data = words.data.slice(stem.length + 1);
    }
    return html("fieldset", { class: "grid" }, hasStem && html("legend", {}, stem), ...rows);
  }
  return runs.flatMap((slots) => {
    const { html_above } = questions[slots[0]];
    return html_above ? [prose(html_above), gridOf(slots)] : [gridOf(slots)];
  });
}
