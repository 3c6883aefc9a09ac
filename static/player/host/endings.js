/** The screens after which nothing follows. */

import { button, html } from "../drawing/dom.js";
import { showCard } from "./page.js";

/** @param {{outcome: string, completion_code: string}} end */
export function showEnd({ outcome, completion_code }) {
  if (outcome !== "complete") {
    const advice = "If you came from a recruiting platform, please return the study there. You can close this page.";
    showMessage("You have chosen not to take part", `Thank you for considering it. ${advice}`);
    return;
  }
  const code = html("code", { id: "completion-code" }, completion_code);
  const copy = button("Copy the code", "primary", async () => {
    // Selected as well, since a page that is not served over HTTPS has no clipboard.
    getSelection()?.selectAllChildren(code);
    await navigator.clipboard?.writeText(completion_code).then(
      () => (copy.textContent = "Copied"),
      () => undefined,
    );
  });
  showCard(
    { title: "Thank you!" },
    "single ending",
    html("p", {}, "All your answers are saved. Your completion code is:"),
    code,
    copy,
    html(
      "p",
      { class: "hint" },
      "Enter it where you found this study. You can come back to this page to see it again.",
    ),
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
