/** Taking a visit from screen to screen. The server owns progress: nothing advances without its word. */

import { gettext } from "../drawing/words.js";
import { newDraft, submissionOf } from "./draft.js";
import { showEnd } from "./endings.js";
import { showFeedback } from "./feedback.js";
import { recall, remember } from "./memory.js";
import { showNotice, showProgress } from "./page.js";
import { showReveal } from "./reveal.js";
import { logEvent, Refusal, request } from "./server.js";
import { takeStep } from "./step.js";
import { sayTimeIsUp } from "./time-limit.js";
import { offerWithdrawal } from "./withdrawal.js";

/** @import {Draft, Page, Screen, Step} from "../types.js" */

const MOVED_ON = ["already_answered", "out_of_order", "visit_ended"];

/**
 * Shows the instructions once more, after a wrong try at a quiz.
 * @param {Page[]} pages
 * @param {(kind: string, detail?: string) => void} log
 */
async function backToTheInstructions(pages, log) {
  showNotice(gettext("At least one answer was not right. Please read the instructions again."));
  for (const page of pages) {
    const step = { ...page, questions: [], attempt: 1, quiz: null, from: 0, ahead: [] };
    const leaving = new AbortController();
    await takeStep(step, newDraft(step), { save: () => undefined, log, signal: leaving.signal });
    leaving.abort();
  }
  showNotice("");
}

/**
 * @param {string} token
 * @param {Screen} first
 */
export async function takeVisit(token, first) {
  const [DRAFT, REVEALED, TOLD, DONE] = ["draft", "revealed", "told", "done"].map((name) => `${name}:${token}`);
  let screen = first;
  /** @type {string[]} */
  let predicted = [];

  // A tab left behind by another catches up as soon as the participant returns to it.
  addEventListener("focus", () => recall(DONE) > screen.steps_done && location.reload());

  /**
   * @param {Step} step
   * @returns {Promise<Screen>}
   */
  async function answer(step) {
    /** @type {Draft | null} */
    const kept = recall(DRAFT);
    const draft = kept?.position === step.position && kept.attempt === step.attempt ? kept : newDraft(step);
    const save = () => recall(DONE) < step.position && remember(DRAFT, draft);
    /** @type {(kind: string, detail?: string) => void} */
    const log = (kind, detail) => logEvent(token, kind, detail);
    if (step.quiz && step.attempt > 1 && !draft.reread) {
      await backToTheInstructions(step.quiz.instructions.slice(step.quiz.back_to), log);
      draft.reread = true;
      save();
    }
    const leaving = new AbortController();
    // Answers that were confirmed before a reload are sent as they were.
    predicted = draft.confirmed ? [] : await takeStep(step, draft, { save, log, signal: leaving.signal });
    leaving.abort();
    showNotice("");
    try {
      const next = await request(`visit/steps/${draft.position}/`, { token, body: submissionOf(draft) });
      // The next clock must not start while someone is away, or they would miss one trial after another.
      if (draft.cut_short === "timed_out" && step.questions.length) await sayTimeIsUp();
      return next;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      predicted = [];
      Object.assign(draft, { confirmed: false, cut_short: "", refusal: error.message });
      save();
      const hasMovedOn = MOVED_ON.includes(error.code);
      showNotice(
        hasMovedOn ? gettext("You had already answered that in another tab, and that answer stands.") : error.message,
      );
      return await request("visit/", { token });
    }
  }

  for (;;) {
    // A repeated request is answered with the screen that followed it, which may be an old one.
    if (recall(DONE) > screen.steps_done) screen = await request("visit/", { token });
    remember(DONE, screen.steps_done);
    offerWithdrawal(token, screen);
    if (recall(DRAFT)?.position <= screen.steps_done) remember(DRAFT, null);
    if (screen.reveal && recall(REVEALED) !== screen.reveal.position) {
      showProgress(screen, screen.reveal.section);
      await showReveal(screen.reveal, predicted);
      remember(REVEALED, screen.reveal.position);
    }
    if (screen.feedback && recall(TOLD) !== screen.feedback.position) {
      showProgress(screen, gettext("Feedback"));
      await showFeedback(screen.feedback);
      remember(TOLD, screen.feedback.position);
    }
    showProgress(screen, screen.step?.section ?? gettext("Finished"));
    if (!screen.step) break;
    screen = await answer(screen.step);
  }
  remember(DRAFT, null);
  if (screen.end) showEnd(screen.end);
}
