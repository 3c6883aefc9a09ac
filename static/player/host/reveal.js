/** What happened after the cut, shown once the answers are stored. */

import { button, html } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";
import { inOwnDirections } from "./as-typed.js";
import { showCard } from "./page.js";
import { mediaOf, render, stage } from "./playback.js";

/**
 * Settles when the participant has watched it and moves on.
 * @param {import("../types.js").Reveal} reveal
 * @param {string[]} predicted Their answers in words, if this page still has them.
 * @returns {Promise<void>}
 */
export async function showReveal(reveal, predicted) {
  const rendering = await render(reveal.stimulus, { from: reveal.from, ...mediaOf(reveal) });
  const staged = stage(rendering);
  const waiting = html("p", { class: "waiting" }, gettext("Now see what it did…"));
  /** @type {(label: string, text: string) => HTMLElement} */
  const fact = (label, text) => html("div", { class: "fact" }, html("h2", {}, label), html("p", {}, text));
  const panel = html(
    "div",
    { class: "panel" },
    predicted.length > 0 && fact(gettext("You predicted"), predicted.join(" · ")),
    waiting,
  );
  const card = showCard(reveal, rendering.isWide ? "split wide reveal" : "split reveal", staged.element, panel);
  if (!reveal.has_study_direction) inOwnDirections(card);

  await staged.watched;
  return new Promise((resolve) => {
    const next = button(gettext("Continue"), "primary", resolve);
    const outcome = fact(gettext("What happened"), rendering.outcome ?? "");
    outcome.id = "outcome";
    next.setAttribute("aria-describedby", outcome.id);
    waiting.replaceWith(outcome, next);
    next.focus({ preventScroll: true });
  });
}
