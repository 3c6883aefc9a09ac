/** The way out that stays at the foot of the page. */

import { request } from "./server.js";

const link = /** @type {HTMLButtonElement} */ (document.getElementById("withdraw"));
const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("withdrawal"));

/**
 * @param {string} token
 * @param {import("../types.js").Screen} screen
 */
export function offerWithdrawal(token, { steps_done, end }) {
  link.hidden = steps_done === 0 || Boolean(end?.withdrawn) || end?.outcome === "no_consent";
  link.onclick = () => dialog.showModal();
  dialog.onclose = async () => {
    if (dialog.returnValue !== "withdraw") return;
    await request("visit/withdrawal/", { token, body: {} });
    location.reload();
  };
}
