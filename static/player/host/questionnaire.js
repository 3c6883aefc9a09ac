/** A step's questions, with their clock. */

import { html } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";
import { load } from "./modules.js";
import { keepScrollKeys } from "./scroll-keys.js";

/** @import {Draft, Question, Widget} from "../types.js" */

/**
 * @param {Question[]} questions
 * @param {Draft} draft Kept up to date with each answer and its time.
 * @param {{changed(): void, last: HTMLElement, mediaUrl: string, signal: AbortSignal}} host `last` takes the focus
 *   after the last question.
 */
export async function createQuestionnaire(questions, draft, { changed, last, mediaUrl, signal }) {
  const modules = await Promise.all(questions.map(({ format }) => load("questions", format.kind)));
  const problems = questions.map(() => html("p", { class: "problem", role: "alert" }));
  const earlier_ms = draft.submit_ms ?? 0;
  /** @type {number | null} */
  let appeared = null;

  /** Time for which the questions have been shown, over all page loads. */
  const elapsed_ms = () => (appeared === null ? null : Math.round(earlier_ms + performance.now() - appeared));

  /** @type {Widget[]} */
  const widgets = questions.map((question, slot) =>
    modules[slot].create(question, {
      id: `question-${slot}`,
      mediaUrl,
      changed() {
        draft.answers[slot] = { value: widgets[slot].value(), rt_ms: elapsed_ms() };
        problems[slot].textContent = "";
        changed();
      },
      advance: () => goTo(slot + 1),
    }),
  );
  const fieldsets = questions.map(({ prompt, required, follows_the_places }, slot) => {
    widgets[slot].restore(draft.answers[slot].value);
    const legend = html(
      "legend",
      { id: `question-${slot}-prompt` },
      prompt,
      !required && " ",
      !required && gettext("(optional)"),
    );
    if (follows_the_places) widgets[slot].element.classList.add("by-place");
    return html("fieldset", { tabindex: -1 }, legend, widgets[slot].element, problems[slot]);
  });
  const rest = keepScrollKeys(
    (control) => widgets.some(({ element, hasArrows }) => hasArrows && element.contains(control)),
    signal,
  );
  /** The slots that a lab's own page has answered are left out. */
  const open = () => [...widgets.keys()].filter((slot) => !draft.by_page?.includes(slot));

  /** Puts the focus on the first question from this one on, or else on the button. @param {number} first */
  function goTo(first) {
    const slot = open().find((each) => each >= first);
    if (slot === undefined) return last.focus();
    widgets[slot].focus();
    // A box is ticked only by Space, which must scroll until someone has gone to the box on purpose.
    if (document.activeElement?.matches("[type=checkbox]")) fieldsets[slot].focus({ preventScroll: true });
    rest();
  }

  return {
    fieldsets,
    open,
    elapsed_ms,
    start() {
      appeared = performance.now();
    },
    focus: () => goTo(0),
    /** Takes out the answers that are only half given, which the server could take for whole ones. */
    dropUnfinished() {
      for (const slot of open()) if (widgets[slot].problem?.()) draft.answers[slot] = { value: "", rt_ms: null };
    },
    inWords: () => widgets.map((widget) => widget.describe?.(widget.value()) ?? widget.value()),
    /** Whether every answer can be sent. If not, it says why and goes to the first that cannot. */
    check() {
      for (const slot of open()) {
        const isMissing = questions[slot].required && !widgets[slot].value().trim();
        problems[slot].textContent =
          widgets[slot].problem?.() || (isMissing ? gettext("Please answer this question.") : "");
      }
      const first = problems.findIndex((problem) => problem.textContent);
      if (first < 0) return true;
      goTo(first);
      fieldsets[first].scrollIntoView({ block: "nearest" });
      return false;
    },
  };
}
