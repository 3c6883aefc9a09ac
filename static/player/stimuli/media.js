import { captionList } from "../drawing/captions.js";
import { html } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";

/** @import {Caption} from "../drawing/captions.js" */
/** @import {Rendering, RenderOptions} from "../types.js" */

/**
 * @typedef {{type: "picture" | "video" | "sound", file: string, label?: string, start_s?: number,
 *   captions?: Caption[], stops_s?: number[]}} Part
 */

/**
 * A lab's own pictures, videos and sounds, side by side.
 * @param {{parts: Part[]}} stimulus
 * @param {RenderOptions} options
 * @returns {Rendering}
 */
export function create({ parts }, { mediaUrl, from = 0, stepped }) {
  if (!mediaUrl) return { element: html("p", { class: "story" }, parts.map(({ type }) => `A ${type}.`).join(" ")) };
  const [{ file: first, stops_s }] = parts;
  if (stops_s)
    return animationFrames(
      mediaUrl + first,
      stops_s.filter((_, index) => (stops_s[index + 1] ?? Infinity) > from),
    );

  /** @type {NonNullable<Rendering["inTurn"]>} */
  const inTurn = [];
  const frames = parts.map(({ type, file, label: name, start_s = 0, captions = [] }, index) => {
    const url = mediaUrl + file;
    const which = parts.length > 1 ? gettext("{number} of {total}", { number: index + 1, total: parts.length }) : "";
    const numbered = (/** @type {string} */ noun) => `${noun} ${which}`.trim();
    const heading = name && html("h2", { class: "place" }, name);
    if (type === "picture")
      return html("div", { class: "frame" }, heading, html("img", { src: url, alt: numbered(gettext("Picture")) }));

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
      heading,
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
  const element = html("div", { class: parts[0].label ? "media named" : "media" }, ...frames);
  if (!stepped) return { element, inTurn, isWide: parts.length > 1 };

  /** @param {number} shown */
  async function show(shown) {
    for (const [index, frame] of frames.entries()) frame.hidden = index !== shown;
  }
  return { element, frames: { count: frames.length, show } };
}

/**
 * An animation that stands still at one frame after another.
 * @param {string} url
 * @param {number[]} stops_s
 * @returns {Rendering}
 */
function animationFrames(url, stops_s) {
  const video = html("video", { playsinline: true, disablepictureinpicture: true, preload: "auto" });
  video.addEventListener("contextmenu", (event) => event.preventDefault());
  video.muted = true;

  /** @param {string} event */
  const until = (event) =>
    new Promise((resolve, reject) => {
      video.addEventListener(event, resolve, { once: true });
      video.addEventListener("error", reject, { once: true });
    });

  /**
   * @param {number} index
   * @param {number} _before
   * @param {boolean} [hasFailed]
   */
  async function show(index, _before, hasFailed) {
    if (hasFailed || !video.readyState) {
      video.src = url;
      await until("loadedmetadata");
    }
    video.currentTime = stops_s[index];
    await until("seeked");
  }
  const frame = html("div", { class: "frame" }, html("div", { class: "screen" }, video));
  return { element: html("div", { class: "media" }, frame), frames: { count: stops_s.length, show } };
}
