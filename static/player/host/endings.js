/** The screens after which nothing follows. */

import { button, html } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";
import { showCard } from "./page.js";

/** @import {End} from "../types.js" */

/** @type {Record<string, [string, string]>} */
const ENDINGS = {
  complete: [gettext("Thank you!"), gettext("All your answers are saved.")],
  no_consent: [gettext("You have chosen not to take part"), gettext("Thank you for considering it.")],
  failed_quiz: [
    gettext("The study ends here"),
    gettext("It needs every quiz question answered correctly. Thank you for trying."),
  ],
  failed_attention: [gettext("The study ends here"), gettext("Too many of the attention checks were missed.")],
  withdrawn: [gettext("You have withdrawn"), gettext("Your answers will not be used.")],
};

/**
 * @param {End} end
 * @param {[string, string]} [wording] A title and a message.
 */
export function showEnd({ outcome, completion_code, exit, withdrawn, contact }, wording) {
  const [title, message] = wording ?? ENDINGS[withdrawn ? "withdrawn" : outcome];
  const advice = exit
    ? completion_code
      ? gettext("Press the button to let the platform know. If it does not work, enter the code there.")
      : gettext("Press the button to let the platform know.")
    : completion_code
      ? gettext("Enter it where you found this study. You can come back to this page to see it again.")
      : gettext("If you came from a recruiting platform, please return the study there. You can close this page.");
  const codeIs = outcome === "complete" ? gettext("Your completion code is:") : gettext("Your code is:");
  showCard(
    { title },
    "single ending",
    html("p", {}, message, completion_code && " ", completion_code && codeIs),
    ...(completion_code ? codeToCopy(completion_code, exit ? "quiet" : "primary") : []),
    exit && wayBack(exit),
    html("p", { class: "hint" }, advice),
    contact && html("p", { class: "hint" }, gettext("Questions? {contact}", { contact })),
  );
}

/**
 * @param {string} text
 * @param {string} look
 */
function codeToCopy(text, look) {
  const code = html("code", { id: "completion-code", dir: "ltr" }, text);
  const copy = button(gettext("Copy the code"), look, async () => {
    // Selected as well, since a page that is not served over HTTPS has no clipboard.
    getSelection()?.selectAllChildren(code);
    await navigator.clipboard?.writeText(text).then(
      () => (copy.textContent = gettext("Copied")),
      () => undefined,
    );
  });
  return [code, copy];
}

/** @param {NonNullable<End["exit"]>} exit */
function wayBack({ url, form }) {
  if (!form)
    return html("a", { class: "button primary", href: url, rel: "noreferrer" }, gettext("Return to the platform"));
  const fields = Object.entries(form).map(([name, value]) => html("input", { type: "hidden", name, value }));
  return html(
    "form",
    { method: "post", action: url },
    ...fields,
    html("button", { class: "primary" }, gettext("Submit")),
  );
}

/**
 * @param {string} title
 * @param {string} message
 * @param {HTMLElement[]} actions
 */
export function showMessage(title, message, ...actions) {
  showCard({ title }, "single ending", html("p", {}, message), ...actions);
}
