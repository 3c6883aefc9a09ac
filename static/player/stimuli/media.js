import { captionList } from "../drawing/captions.js";
import { html } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";

/** @import {Caption} from "../drawing/captions.js" */
/** @import {Rendering, RenderOptions} from "../types.js" */

/** @typedef {{type: "picture" | "video" | "sound", file: string, start_s?: number, captions?: Caption[]}} Part */

/**
 * A lab's own pictures, videos and sounds, side by side.
 * @param {{parts: Part[]}} stimulus
 * @param {RenderOptions} options
 * @returns {Rendering}
 */
export function create({ parts }, { mediaUrl, from = 0 }) {
  if (!mediaUrl) return { element: html("p", { class: "story" }, parts.map(({ type }) => `A ${type}.`).join(" ")) };

  /** @type {NonNullable<Rendering["inTurn"]>} */
  const inTurn = [];
  const frames = parts.map(({ type, file, start_s = 0, captions = [] }, index) => {
    const url = mediaUrl + file;
    const which = parts.length > 1 ? gettext("{number} of {total}", { number: index + 1, total: parts.length }) : "";
    const numbered = (/** @type {string} */ noun) => `${noun} ${which}`.trim();
    if (type === "picture")
      return html("div", { class: "frame" }, html("img", { src: url, alt: numbered(gettext("Picture")) }));

    const element =
      type === "video"
        ? html("video", { playsinline: true, disablepictureinpicture: true, preload: "auto" })
        : html("audio", { preload: "auto" });
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    const label = type === "sound" && html("p", { class: "sound" }, numbered(gettext("Sound")));
    const said = captionList();
    said.element.hidden = !captions.length;
    const holder = html(
      "div",
      { class: "frame" },
      html("div", { class: "clip" }, html("div", { class: "screen" }, element, label), said.element),
    );
    inTurn.push({
      holder,
      clip: {
        element,
        url,
        // `from` is on the clock of the lab's file, and the copy that is played begins at `start_s`.
        from_s: Math.max(from - start_s, 0),
        draw: (time_s) => said.show(captions, time_s),
        prepare: async () => undefined,
      },
    });
    return holder;
  });
  return { element: html("div", { class: "media" }, ...frames), inTurn };
}
