/** One step: its stimulus, its text, then its questions. */

import { html } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";
import { inOwnDirections, watchWords } from "./as-typed.js";
import { inGrids } from "./grids.js";
import { showCard } from "./page.js";
import { mediaOf, render, stage } from "./playback.js";
import { picturesLoaded, prose } from "./prose.js";
import { createQuestionnaire } from "./questionnaire.js";
import { quizHelp } from "./quiz.js";

/** @import {Draft, Step} from "../types.js" */

// The second click of a double click must not land on the next screen's button.
const TOO_SOON_MS = 300;

/**
 * @param {Step} step
 * @returns {Draft}
 */
export function newDraft({ position, attempt, questions }) {
  const answers = questions.map(() => ({ value: "", rt_ms: null }));
  const counters = { replays: 0, focus_lost: 0, stalls: 0, pastes: 0 };
  const flags = { translated: false, watched: attempt > 1, confirmed: false };
  return { position, attempt, answers, submit_ms: null, ...counters, ...flags };
}

/**
 * Settles, with the answers in words, when the participant confirms them. They are then in the draft.
 * @param {Step} step
 * @param {Draft} draft
 * @param {{save(): void, log(kind: string): void, signal: AbortSignal}} host
 * @returns {Promise<string[]>}
 */
export async function takeStep(step, draft, { save, log, signal }) {
  const confirm = html(
    "button",
    { class: "primary" },
    step.questions.length ? gettext("Confirm") : gettext("Continue"),
  );
  const [questionnaire, rendering, help] = await Promise.all([
    createQuestionnaire(step.questions, draft, { changed: keep, last: confirm }),
    step.stimulus && render(step.stimulus, { from: step.from || undefined, ...mediaOf(step) }),
    quizHelp(step),
  ]);

  let isReworded = () => false;

  function keep() {
    if (signal.aborted || draft.confirmed) return;
    draft.submit_ms = questionnaire.elapsed_ms() ?? draft.submit_ms;
    draft.translated ||= isReworded();
    save();
  }

  /** @param {"replays" | "focus_lost" | "stalls" | "pastes"} counter */
  function count(counter) {
    if (!draft.confirmed) draft[counter] += 1;
    keep();
  }

  const text = step.html ? prose(step.html) : null;
  const pictures = [text, rendering?.element].flatMap((part) => [...(part?.querySelectorAll("img") ?? [])]);
  if (pictures.length) {
    const loading = html("p", { class: "waiting", role: "status" }, gettext("Loading the pictures…"));
    showCard(step, "single", loading);
    await picturesLoaded(pictures, () => {
      log("picture_failed");
      loading.textContent = gettext("A picture is not loading. Please keep this page open while we retry.");
    });
  }

  const staged =
    rendering &&
    stage(rendering, {
      alreadyWatched: draft.watched,
      replayed: () => count("replays"),
      troubled: (kind) => (kind === "stall" ? count("stalls") : log(kind)),
    });
  const isStepped = Boolean(rendering?.timeline?.stops_ms);
  const waiting = html(
    "p",
    { class: "waiting" },
    isStepped ? gettext("Step through to the end of the scene.") : gettext("Watch closely…"),
  );
  if (rendering?.inTurn?.every(({ clip }) => clip.element instanceof HTMLAudioElement))
    waiting.textContent = gettext("Listen closely…");
  const form = html("form", { novalidate: true }, ...inGrids(step.questions, questionnaire.fieldsets), confirm);
  const panel = html("div", { class: "panel" }, text, help, waiting);
  const card = showCard(step, rendering?.video ? "wide" : staged ? "split" : "single", staged?.element, panel);
  card.dataset.position = String(step.position);
  if (!step.has_study_direction) inOwnDirections(card, form);
  isReworded = watchWords(card, form);
  const shown = performance.now();

  watchFocus(() => count("focus_lost"), signal);
  form.addEventListener("paste", () => count("pastes"));
  addEventListener("pagehide", keep, { signal });
  await staged?.watched;
  waiting.replaceWith(form);
  questionnaire.start();
  // Only now, so that they do not slow this step's own files.
  for (const url of step.ahead)
    fetch(url)
      .then((reply) => reply.blob())
      .catch(() => undefined);
  draft.watched = true;
  keep();
  // Where there is something to read first, focus stays on the heading.
  if (step.round) questionnaire.focus();

  return new Promise((resolve) => {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (draft.confirmed || performance.now() - shown < TOO_SOON_MS || !questionnaire.check()) return;
      keep();
      draft.confirmed = true;
      save();
      for (const fieldset of questionnaire.fieldsets) fieldset.disabled = true;
      Object.assign(confirm, { disabled: true, textContent: gettext("Saving…") });
      resolve(questionnaire.inWords());
    });
  });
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
  addEventListener("blur", () => update(true), { signal });
  addEventListener("focus", () => update(false), { signal });
  // A reload hides the page too, and is logged as what it is.
  addEventListener("pagehide", () => (isClosing = true), { signal });
  addEventListener("pageshow", () => (isClosing = false), { signal });
  document.addEventListener("visibilitychange", () => update(document.hidden), { signal });
}
