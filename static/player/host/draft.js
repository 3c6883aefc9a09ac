/** A step in progress, which the browser keeps so that a reload loses none of it. */

/** @import {Draft, Step, Submission} from "../types.js" */

/**
 * @param {Step} step
 * @returns {Draft}
 */
export function newDraft({ position, attempt, questions }) {
  const answers = questions.map(() => ({ value: "", rt_ms: null }));
  const counters = { replays: 0, focus_lost: 0, stalls: 0, pastes: 0 };
  const flags = { translated: false, watched: attempt > 1, confirmed: false };
  return { position, attempt, answers, submit_ms: null, cut_short: "", ...counters, ...flags };
}

/**
 * Returns the part of the draft that the server stores.
 * @param {Draft} draft
 * @returns {Submission}
 */
export function submissionOf({
  answers,
  submit_ms,
  replays,
  focus_lost,
  stalls,
  pastes,
  translated,
  attempt,
  cut_short,
}) {
  return { answers, submit_ms, replays, focus_lost, stalls, pastes, translated, attempt, cut_short };
}
