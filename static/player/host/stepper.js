/** Back and Next, for a stimulus that is taken at the participant's pace. */

import { button, html, set } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";

const PATIENCE_MS = 20_000;
const LONGEST_WAIT_MS = 8000;

/** @param {number} time_ms */
const wait = (time_ms) => new Promise((resolve) => setTimeout(resolve, time_ms));

/**
 * Adds the controls to `staged`. Steps back in a row are one replay.
 * @param {import("../types.js").Frames} frames
 * @param {HTMLElement} staged
 * @param {{alreadyWatched: boolean, replayed(): void, troubled(kind: "video_failed"): void}} host
 * @returns {{watched: Promise<void>, next: HTMLElement}} `watched` settles once the last frame has been in view.
 */
export function stepper({ count, show, isAnimated }, staged, { alreadyWatched, replayed, troubled }) {
  const last = count - 1;
  let index = alreadyWatched ? last : 0;
  let [isGoingBack, isLoading] = [false, false];
  let waitingPress = 0;
  /** @type {() => void} */
  let reachedEnd = () => undefined;
  /** @type {Promise<void>} */
  const watched = alreadyWatched ? Promise.resolve() : new Promise((resolve) => (reachedEnd = resolve));

  const place = html("span", { class: "hint" });
  const status = html("p", { class: "hint plays", role: "status" });
  const back = button(gettext("Back"), "quiet", () => go(-1));
  const next = button(gettext("Next"), "quiet strong", () => go(1));
  const controls = html("div", { class: "controls" }, back, place, next);
  controls.addEventListener("keydown", ({ key, repeat }) => {
    const forward = getComputedStyle(controls).direction === "rtl" ? "ArrowLeft" : "ArrowRight";
    if (!repeat && (key === "ArrowLeft" || key === "ArrowRight")) go(key === forward ? 1 : -1);
  });
  staged.append(controls, status);

  /**
   * Settles once the frame is in view, whatever the network does.
   * @param {number} target
   * @param {number} before
   */
  async function load(target, before) {
    for (let failures = 0; ; failures += 1) {
      const shown = show(target, before, failures > 0).then(() => true);
      if (await Promise.race([shown, wait(PATIENCE_MS)]).catch(() => false)) break;
      if (!staged.isConnected) return;
      if (!failures) troubled("video_failed");
      status.textContent = gettext("The clip is not loading. Please keep this page open while we retry.");
      await wait(Math.min(500 * 2 ** failures, LONGEST_WAIT_MS));
    }
    status.textContent = "";
  }

  /** @param {number} by */
  async function go(by) {
    const [before, target] = [index, index + by];
    // A frame that has not come yet must not be skipped, so one press waits for it and any more are lost.
    waitingPress = isLoading ? by : 0;
    if (isLoading || target < 0 || target > last) return;
    if (by < 0 && !isGoingBack) replayed();
    isGoingBack = by < 0;
    index = target;
    place.textContent = gettext("{number} of {total}", { number: index + 1, total: count });
    // Not `disabled`, which would drop the keyboard's focus.
    set(back, { "aria-disabled": String(index === 0) });
    set(next, { "aria-disabled": String(index === last) });
    isLoading = !isAnimated;
    await (isAnimated ? show(target, before) : load(target, before));
    isLoading = false;
    if (target === last) reachedEnd();
    if (waitingPress) go(waitingPress);
  }

  go(0);
  return { watched, next };
}
