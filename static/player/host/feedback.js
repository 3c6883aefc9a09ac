/** The right answers to a scenario, and the points for them. */

import { button, html } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";
import { apart, directionOf } from "./as-typed.js";
import { showCard } from "./page.js";

/** Says which of a scenario's screens the next lines are about. @param {import("../types.js").AskedOn} screen */
function screenName({ round, stopped }) {
  const which = round && gettext("Round {number} of {total}", { number: round.number, total: round.of });
  return html("h2", { class: "asked-on" }, [which, stopped].filter(Boolean).join(" · "));
}

/**
 * Settles when the participant moves on.
 * @param {import("../types.js").Feedback} feedback
 * @returns {Promise<void>}
 */
export function showFeedback({ lines, most, total }) {
  const facts = lines.flatMap(({ prompt, answer, truth, points, screen }, index) => [
    screen && screen.position !== lines[index - 1]?.screen?.position && screenName(screen),
    html(
      "div",
      { class: "fact told" },
      html(screen ? "h3" : "h2", { dir: directionOf(prompt) }, prompt),
      html("p", {}, gettext("You said: {answer}", { answer: answer ? apart(answer) : gettext("nothing") })),
      html("p", {}, gettext("The right answer: {truth}", { truth: apart(truth) })),
      html("p", {}, html("strong", {}, gettext("{points} of {most} points", { points, most }))),
    ),
  ]);
  return new Promise((resolve) => {
    const sum = html(
      "p",
      { id: "points" },
      total === 1 ? gettext("You have 1 point so far.") : gettext("You have {total} points so far.", { total }),
    );
    showCard(
      { title: gettext("How you did") },
      "single",
      ...facts,
      sum,
      button(gettext("Continue"), "primary", resolve),
    );
  });
}
