/** Running a lab's own page in a sandbox, and taking its answers. Nothing that it says is trusted. */

import { button, html } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";

/** @import {Draft, Question} from "../types.js" */

const READY_WITHIN_MS = 30_000;
const ANSWER_WITHIN_MS = 120_000;
// A page that has frozen the tab this often is not started again unasked.
const MOST_STARTS = 3;
const LONGEST_ANSWER = 10_000;

/**
 * Returns a value from the page as the answer is spelt for the server.
 * @param {unknown} value
 * @param {Question} question
 */
function asAnswer(value, { format }) {
  if (value === null || typeof value !== "object") return String(value ?? "");
  if (format.kind === "text") return JSON.stringify(value);
  return (Array.isArray(value) ? value : Object.entries(value).map((pair) => pair.join("="))).join("|");
}

/** @param {unknown} data */
function readMessage(data) {
  try {
    return Object(JSON.parse(String(data)));
  } catch {
    return {};
  }
}

/**
 * Settles with true once the page's answers are in the draft, or with false if the participant goes on without them.
 * @param {string} url
 * @param {HTMLElement} holder
 * @param {Question[]} questions
 * @param {Draft} draft
 * @param {{started(): void, changed(): void, elapsed_ms(): number | null, log(kind: string, detail?: string): void,
 *   signal: AbortSignal}} host
 * @returns {Promise<boolean>}
 */
export function runOwnPage(url, holder, questions, draft, { started, changed, elapsed_ms, log, signal }) {
  const trouble = html("div", { role: "alert" });
  /** @type {HTMLIFrameElement | null} */
  let frame = null;
  let [hasStarted, hasFailed] = [false, false];
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let patience;
  /** @type {(isAnswered: boolean) => void} */
  let settle = () => undefined;
  const listening = new AbortController();

  function startTheClock() {
    if (!hasStarted) started();
    hasStarted = true;
  }

  /** @param {boolean} isAnswered */
  function finish(isAnswered) {
    clearTimeout(patience);
    listening.abort();
    trouble.replaceChildren();
    if (frame) frame.inert = true;
    settle(isAnswered);
  }

  /** @param {string} message */
  function offerAWayOn(message) {
    const again = button(gettext("Start it again"), "quiet strong", load);
    const onward = button(gettext("Go on without it"), "quiet", () => finish(false));
    trouble.replaceChildren(html("div", { class: "trouble" }, html("p", {}, message), again, onward));
  }

  /** The page stays in view, since it may well go on working. @param {string} cause */
  function fail(cause) {
    if (hasFailed) return;
    hasFailed = true;
    log("page_failed", cause);
    offerAWayOn(gettext("Something has gone wrong in this part."));
  }

  function load() {
    if (draft.starts) draft.replays += 1;
    for (const slot of draft.by_page ?? []) draft.answers[slot] = { value: "", rt_ms: null };
    Object.assign(draft, { starts: (draft.starts ?? 0) + 1, refusal: "", by_page: undefined });
    changed();
    hasFailed = false;
    frame?.remove();
    frame = html("iframe", {
      src: url,
      sandbox: "allow-scripts allow-forms",
      allow: "autoplay",
      title: gettext("Task"),
    });
    trouble.replaceChildren();
    holder.append(frame);
    clearTimeout(patience);
    patience = setTimeout(() => fail("The page did not load, or does not load onlooker.js."), READY_WITHIN_MS);
  }

  function ready() {
    startTheClock();
    frame?.focus({ preventScroll: true });
    clearTimeout(patience);
    patience = setTimeout(() => {
      if (hasFailed) return;
      log("page_unanswered");
      offerAWayOn(gettext("If this part is not working, you can start it again or go on."));
    }, ANSWER_WITHIN_MS);
  }

  /** @param {Record<string, unknown>} answers */
  function take(answers) {
    startTheClock();
    const [slots, faults] = [/** @type {number[]} */ ([]), /** @type {string[]} */ ([])];
    for (const [name, value] of Object.entries(answers)) {
      const slot = questions.findIndex((question) => question.name === name);
      if (slot < 0) {
        faults.push(`The trial has no question named ${name}.`);
        continue;
      }
      const letters = [...asAnswer(value, questions[slot]).replaceAll("\0", "")];
      const isTooLong = letters.length > LONGEST_ANSWER;
      if (isTooLong)
        faults.push(`The answer to ${name} has ${letters.length} characters, and may have ${LONGEST_ANSWER}.`);
      draft.answers[slot] = { value: isTooLong ? "" : letters.join(""), rt_ms: elapsed_ms() };
      slots.push(slot);
    }
    draft.by_page = slots;
    if (faults.length) draft.refusal = faults[0];
    changed();
    if (!faults.length) return finish(true);
    hasFailed = false;
    fail(faults[0]);
  }

  addEventListener(
    "message",
    ({ source, data }) => {
      if (!frame || source !== frame.contentWindow) return;
      const message = readMessage(data);
      if (message.answers) take(Object(message.answers));
      else if (message.ready) ready();
      else if (message.failed) fail(String(message.failed));
    },
    listening,
  );
  signal.addEventListener("abort", () => finish(false));
  holder.append(trouble);

  return new Promise((resolve) => {
    settle = resolve;
    if (draft.refusal) fail(draft.refusal);
    else if (draft.by_page) {
      // It had answered before the reload, and only the other questions are left.
      startTheClock();
      finish(true);
    } else if ((draft.starts ?? 0) >= MOST_STARTS) fail("The page was started several times, and gave no answer.");
    else load();
  });
}
