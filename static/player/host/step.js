/** One step: its stimulus, its text, then its questions. */

import { html } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";
import { inOwnDirections, watchWords } from "./as-typed.js";
import { inGrids } from "./grids.js";
import { runOwnPage } from "./own-page.js";
import { showCard } from "./page.js";
import { mediaOf, render, stage } from "./playback.js";
import { picturesLoaded, prose } from "./prose.js";
import { createQuestionnaire } from "./questionnaire.js";
import { quizHelp } from "./quiz.js";
import { countdown } from "./time-limit.js";

/** @import {Draft, Rendering, Step} from "../types.js" */

// The second click of a double click must not land on the next screen's button.
const TOO_SOON_MS = 300;
const FOCUS_CHECK_MS = 500;

/**
 * Settles, with the answers in words, when the participant confirms them or the time is up. They are then in the draft.
 * @param {Step} step
 * @param {Draft} draft
 * @param {{save(): void, log(kind: string, detail?: string): void, signal: AbortSignal}} host
 * @returns {Promise<string[]>}
 */
export async function takeStep(step, draft, { save, log, signal }) {
  const confirm = html(
    "button",
    { class: "primary" },
    step.questions.length ? gettext("Confirm") : gettext("Continue"),
  );
  // Such a screen is shown for just its time.
  confirm.hidden = Boolean(step.time_limit_s) && !step.questions.length;
  const stepped = step.playback === "step";
  const [questionnaire, rendering, help] = await Promise.all([
    createQuestionnaire(step.questions, draft, { changed: keep, last: confirm, signal, ...mediaOf(step) }),
    step.stimulus && render(step.stimulus, { from: step.from || undefined, stepped, ...mediaOf(step) }),
    quizHelp(step),
  ]);

  let isReworded = () => false;

  function keep() {
    if (signal.aborted || draft.confirmed) return;
    draft.submit_ms = questionnaire.elapsed_ms() ?? draft.submit_ms;
    draft.translated ||= isReworded();
    save();
  }

  /** @param {"replays" | "focus_lost" | "stalls" | "pastes" | "plays_done"} counter */
  function count(counter) {
    if (!draft.confirmed) draft[counter] = (draft[counter] ?? 0) + 1;
    keep();
  }

  const [above, text] = [step.html_above, step.html].map((markup) => (markup ? prose(markup) : null));
  above?.classList.add("above");
  const form = html("form", { novalidate: true }, ...inGrids(step.questions, questionnaire.fieldsets), confirm);
  await withItsPictures(step, [above, text, rendering?.element, form], log);

  const staged =
    rendering &&
    stage(rendering, {
      alreadyWatched: draft.watched,
      stepped,
      plays: step.plays,
      playsDone: draft.plays_done,
      played: () => count("plays_done"),
      replayed: () => count("replays"),
      troubled: (kind) => (kind === "stall" ? count("stalls") : log(kind)),
    });
  const waiting = html("p", { class: "waiting" }, whileWaiting(rendering, Boolean(staged?.next)));
  const clock = countdown(step.time_limit_s, draft, signal);
  const panel = html("div", { class: "panel" }, text, help, !rendering?.ownPage && waiting);
  const card = showCard(step, layoutOf(rendering), clock.element, above, staged?.element, panel);
  card.dataset.position = String(step.position);
  if (!step.has_study_direction) inOwnDirections(card, form);
  isReworded = watchWords(card, form);
  const shown = performance.now();
  watchFocus(() => count("focus_lost"), signal);
  form.addEventListener("paste", () => count("pastes"));
  addEventListener("pagehide", keep, { signal });

  function startAnswering() {
    questionnaire.start();
    clock.start();
    // Only now, so that they do not slow this step's own files.
    for (const url of step.ahead)
      fetch(url)
        .then((reply) => reply.blob())
        .catch(() => undefined);
    draft.watched = true;
    keep();
  }

  /** @returns {Promise<Draft["cut_short"]>} */
  async function answered() {
    if (rendering?.ownPage) {
      const host = { started: startAnswering, changed: keep, elapsed_ms: questionnaire.elapsed_ms, log, signal };
      if (!(await runOwnPage(rendering.ownPage, rendering.element, step.questions, draft, host))) return "page_failed";
      if (!questionnaire.open().length) return "";
      for (const slot of draft.by_page ?? []) questionnaire.fieldsets[slot].hidden = true;
      panel.append(form);
      form.scrollIntoView({ block: "nearest" });
    } else {
      if (step.round) staged?.next?.focus({ preventScroll: true });
      await staged?.watched;
      waiting.replaceWith(form);
      startAnswering();
    }
    // Where there is something to read first, focus stays on the heading. In a stepper, it stays on the buttons.
    if (step.round && !staged?.next) questionnaire.focus();
    return new Promise((resolve) => {
      form.addEventListener("submit", (event) => {
        event.preventDefault();
        if (!draft.confirmed && performance.now() - shown >= TOO_SOON_MS && questionnaire.check()) resolve("");
      });
    });
  }

  draft.cut_short = await Promise.race([answered(), clock.ranOut]);
  if (draft.cut_short) questionnaire.dropUnfinished();
  // A slow connection must not give anyone a longer look.
  card.classList.toggle("is-over", draft.cut_short === "timed_out");
  keep();
  draft.confirmed = true;
  save();
  for (const fieldset of questionnaire.fieldsets) fieldset.disabled = true;
  Object.assign(confirm, { disabled: true, textContent: gettext("Saving…") });
  return questionnaire.inWords();
}

/**
 * Settles once the pictures in these parts of the step can be drawn.
 * @param {Step} step
 * @param {(HTMLElement | null | undefined)[]} parts
 * @param {(kind: string) => void} log
 */
async function withItsPictures(step, parts, log) {
  const pictures = parts.flatMap((part) => [...(part?.querySelectorAll("img") ?? [])]);
  if (!pictures.length) return;
  const loading = html("p", { class: "waiting", role: "status" }, gettext("Loading the pictures…"));
  showCard(step, "single", loading);
  await picturesLoaded(pictures, () => {
    log("picture_failed");
    loading.textContent = gettext("A picture is not loading. Please keep this page open while we retry.");
  });
}

/** @param {Rendering | null} rendering */
function layoutOf(rendering) {
  if (!rendering) return "single";
  if (rendering.ownPage) return "whole";
  return rendering.isWide ? "split wide" : "split";
}

/**
 * @param {Rendering | null} rendering
 * @param {boolean} isStepped
 */
function whileWaiting(rendering, isStepped) {
  if (isStepped) return gettext("Step through to the end of the scene.");
  const isHeard = rendering?.inTurn?.every(({ clip }) => clip.element instanceof HTMLAudioElement);
  return isHeard ? gettext("Listen closely…") : gettext("Watch closely…");
}

/**
 * Calls `lost` once each time that the participant leaves the page, for another window or another tab.
 * @param {() => void} lost
 * @param {AbortSignal} signal
 */
function watchFocus(lost, signal) {
  let isAway = false;
  let isClosing = false;
  /** @param {boolean} away */
  function update(away) {
    if (away && !isAway && !isClosing) lost();
    isAway = away;
  }
  // Going into a lab's own page blurs this one, and leaving from there is told to nobody.
  const isInAFrame = () => document.activeElement instanceof HTMLIFrameElement;
  const checking = setInterval(() => isInAFrame() && update(!document.hasFocus()), FOCUS_CHECK_MS);
  signal.addEventListener("abort", () => clearInterval(checking));
  addEventListener("blur", () => setTimeout(() => signal.aborted || isInAFrame() || update(true)), { signal });
  addEventListener("focus", () => update(false), { signal });
  // A reload hides the page too, and is logged as what it is.
  addEventListener("pagehide", () => (isClosing = true), { signal });
  addEventListener("pageshow", () => (isClosing = false), { signal });
  document.addEventListener("visibilitychange", () => update(document.hidden), { signal });
}
