import { captionList } from "../drawing/captions.js";
import { html } from "../drawing/dom.js";
import { gettext, named } from "../drawing/words.js";

/** @import {Caption} from "../drawing/captions.js" */
/** @import {Rendering, RenderOptions} from "../types.js" */

/**
 * The picture, a label for what part of the clip this is, and its captions.
 * @param {{parts: {from_s: number, label: string, speed?: number}[]}} clip
 * @param {RenderOptions} options
 * @returns {Rendering}
 */
export function create({ parts }, { mediaUrl }) {
  if (!mediaUrl) return { element: html("p", { class: "story" }, "A video clip.") };

  const video = html("video", { playsinline: true, disablepictureinpicture: true, preload: "auto" });
  video.addEventListener("contextmenu", (event) => event.preventDefault());
  const label = html("p", { class: "part" });
  const said = captionList();
  /** @type {Caption[] | null} */
  let cues = null;

  /** @returns {Promise<void>} */
  function prepare() {
    return new Promise((resolve, reject) => {
      if (cues) return resolve();
      const track = html("track", { kind: "captions", src: `${mediaUrl}captions.vtt` });
      track.addEventListener("load", () => {
        cues = /** @type {VTTCue[]} */ ([...(track.track.cues ?? [])]).map(caption);
        said.element.hidden = !cues.length;
        resolve();
      });
      track.addEventListener("error", reject);
      video.replaceChildren(track);
      track.track.mode = "hidden";
    });
  }

  /** @param {number} time_s */
  function draw(time_s) {
    const part = parts.filter(({ from_s }) => from_s <= time_s).pop();
    label.textContent =
      time_s === Infinity
        ? ""
        : part?.speed
          ? gettext("Fast forward, {speed}×", { speed: part.speed })
          : named(part?.label ?? "");
    said.show(cues ?? [], time_s);
  }

  return {
    element: html("div", { class: "clip" }, html("div", { class: "screen" }, video, label), said.element),
    video: { element: video, url: `${mediaUrl}clip.mp4`, draw, prepare },
    isWide: true,
  };
}

/** @param {VTTCue} cue */
function caption(cue) {
  const words = cue.getCueAsHTML();
  return { from_s: cue.startTime, speaker: words.querySelector("span")?.title ?? "", text: words.textContent ?? "" };
}
