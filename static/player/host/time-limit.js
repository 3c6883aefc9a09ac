/** A step's time limit: its countdown, and the screen that follows when it runs out. */

import { button, html } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";
import { showCard } from "./page.js";

const TICK_MS = 100;

/**
 * Returns a countdown that waits to be started. With no limit it has no element, and never runs out.
 * @param {number | null} limit_s
 * @param {import("../types.js").Draft} draft
 * @param {AbortSignal} signal
 * @returns {{element: HTMLElement | null, start(): void, ranOut: Promise<"timed_out">}}
 */
export function countdown(limit_s, draft, signal) {
  /** @type {(cause: "timed_out") => void} */
  let runOut = () => undefined;
  /** @type {Promise<"timed_out">} */
  const ranOut = new Promise((resolve) => (runOut = resolve));
  if (!limit_s) return { element: null, start: () => undefined, ranOut };

  const limit_ms = 1000 * limit_s;
  const bar = html("progress", { "aria-hidden": "true", max: limit_ms });
  const words = html("span", { role: "timer" });

  /** @param {number} left_ms */
  function show(left_ms) {
    bar.value = left_ms;
    words.textContent = gettext("Seconds left: {seconds}", { seconds: Math.ceil(left_ms / 1000) });
  }

  function start() {
    draft.deadline_ms ??= Date.now() + limit_ms;
    // From here on the page's own clock counts, which nobody can set.
    const end_ms = performance.now() + Math.min(draft.deadline_ms - Date.now(), limit_ms);
    const tick = () => {
      const left_ms = Math.max(end_ms - performance.now(), 0);
      show(left_ms);
      if (!left_ms) runOut("timed_out");
      else if (!signal.aborted) setTimeout(tick, Math.min(left_ms, TICK_MS));
    };
    tick();
  }

  show(limit_ms);
  return { element: html("div", { class: "clock" }, bar, words), start, ranOut };
}

/**
 * Settles when the participant is ready to go on.
 * @returns {Promise<void>}
 */
export function sayTimeIsUp() {
  return new Promise((resolve) => {
    const next = button(gettext("Continue"), "primary", resolve);
    const saved = html("p", {}, gettext("Any answer that you had given is saved."));
    showCard({ title: gettext("The time is up") }, "single time-up", saved, next);
  });
}
