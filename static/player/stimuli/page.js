import { html } from "../drawing/dom.js";

/** @import {Rendering, RenderOptions} from "../types.js" */

/**
 * The place for a lab's own page. Only a step runs the page, so a researcher's pages never do.
 * @param {{address: string}} stimulus
 * @param {RenderOptions} options
 * @returns {Rendering}
 */
export function create({ address }, { mediaUrl }) {
  return { element: html("div", { class: "own-page" }), ownPage: `${mediaUrl}page/${address}` };
}
