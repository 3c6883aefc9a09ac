/** What a quiz shows beside its questions: the tries that are left, and the instructions again. */

import { html } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";
import { mediaOf, render, stage } from "./playback.js";
import { prose } from "./prose.js";

/** @import {Page, Step} from "../types.js" */

/** @param {Page} page */
async function reread(page) {
  const stepped = page.playback === "step";
  const rendering = page.stimulus && (await render(page.stimulus, { stepped, ...mediaOf(page) }));
  const staged = rendering && stage(rendering, { alreadyWatched: true, stepped });
  return html("section", {}, html("h2", {}, page.title), prose(page.html_above), staged?.element, prose(page.html));
}

/**
 * @param {number | null} tries
 * @param {number} attempt
 */
function triesLeft(tries, attempt) {
  if (attempt === 1) {
    if (tries === null) return gettext("All of these must be right before you go on.");
    return tries === 1
      ? gettext("You have one try to get all of these right.")
      : gettext("You have {tries} tries to get all of these right.", { tries });
  }
  if (tries === null) return gettext("At least one answer was not right. Please try again.");
  return attempt === tries
    ? gettext("At least one answer was not right. This is your last try.")
    : gettext("At least one answer was not right. You have {tries} tries left.", { tries: tries - attempt + 1 });
}

/** @param {Step} step */
export async function quizHelp({ quiz, attempt }) {
  if (!quiz) return null;
  // A page that is shown for a set time cannot be looked at again at leisure.
  const pages = await Promise.all(quiz.instructions.filter((page) => !page.time_limit_s).map(reread));
  const look = attempt > 1 ? { class: "retry", role: "alert" } : { class: "hint" };
  const summary = html("summary", {}, gettext("Read the instructions again"));
  return html(
    "div",
    { class: "quiz" },
    html("p", look, triesLeft(quiz.tries, attempt)),
    pages.length > 0 && html("details", {}, summary, ...pages),
  );
}
