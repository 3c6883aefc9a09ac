/** Waiting to be let in, while the site is full. */

import { html } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";
import { showCard } from "./page.js";
import { Refusal } from "./server.js";

const RUSH_PAUSE_MS = 5000;

/**
 * Asks until the server no longer says to wait. It holds each request for a while, and keeps the person's place.
 * @template Reply
 * @param {() => Promise<Reply>} ask
 * @returns {Promise<Reply>}
 */
export async function throughTheDoor(ask) {
  const place = html("p", { class: "hint", role: "status" });
  for (;;) {
    try {
      return await ask();
    } catch (error) {
      if (!(error instanceof Refusal && ["waiting", "too_many_arrivals"].includes(error.code))) throw error;
      if (!place.isConnected) {
        const advice = gettext(
          "Many people are taking part just now. Please keep this page open. The study will start by itself.",
        );
        showCard({ title: gettext("Please wait a moment") }, "single door", html("p", {}, advice), place);
      }
      if (error.ahead === undefined) await new Promise((resolve) => setTimeout(resolve, RUSH_PAUSE_MS));
      else if (error.ahead === 0) place.textContent = gettext("You are next.");
      else place.textContent = gettext("People ahead of you: {number}", { number: error.ahead });
    }
  }
}
