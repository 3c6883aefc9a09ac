/** How an option looks, in any question that lists some. */

import { html } from "./dom.js";

/**
 * Returns the option's picture, which its label describes, or else that label.
 * @param {import("../types.js").Option} option
 * @param {string} mediaUrl
 */
export const optionFace = ({ label, picture }, mediaUrl) =>
  picture ? html("img", { src: `${mediaUrl}pictures/${picture}`, alt: label }) : label;
