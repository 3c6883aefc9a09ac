/** Playing a clip: through before any question, with no way to skip, whatever the network does. */

import { button, html } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";

/** @typedef {"stall" | "autoplay_refused" | "video_failed"} Trouble */

const TICK_MS = 250;
const STALL_MS = 750;
const GIVE_UP_MS = 20_000;
const LONGEST_WAIT_MS = 8000;
// Browsers start and stop a little off the mark.
const SLACK_S = 0.35;

/**
 * Adds the controls to `staged`, and loads the clip. It stands still until it is told to play.
 * @param {import("../types.js").Clip} clip
 * @param {HTMLElement} staged
 * @param {{alreadyWatched: boolean, replayed(): void, troubled(kind: Trouble): void}} host
 * @returns {{playThrough(): Promise<void>, release(): void}} `playThrough` settles once every part of the clip has
 *   really been played. `release` lets people replay it.
 */
export function videoPlayer(clip, staged, { alreadyWatched, replayed, troubled }) {
  const { element: video, url, from_s = 0, draw, prepare } = clip;
  let isWatched = alreadyWatched;
  let shouldPlay = false;
  /** How far it has been played without a gap, over all loads. */
  let furthest_s = from_s;
  let position_s = alreadyWatched ? Infinity : from_s;
  let [stuck_ms, failures] = [0, 0];
  let [isLoading, hasMoved] = [false, false];
  /** A file that has just loaded stands at 0 until it is put where the last one was. */
  let isInPlace = false;
  /** @type {() => void} */
  let reachedEnd = () => undefined;

  const status = html("span", { class: "hint", role: "status" });
  const bar = html("progress", { "aria-label": gettext("How far the clip has played"), max: 1, value: 0 });
  const toggle = button(gettext("Pause"), "quiet", () => {
    if (isAtEnd()) {
      replayed();
      video.currentTime = position_s = 0;
    }
    want(!shouldPlay);
  });
  // An iPhone gives the whole screen only to its own player, in which one can skip. There, the clip fills the page.
  const enlarge = button(gettext("Full screen"), "quiet", () => {
    if (!document.fullscreenEnabled) staged.classList.toggle("enlarged");
    else if (document.fullscreenElement) document.exitFullscreen();
    else staged.requestFullscreen();
  });
  staged.append(html("div", { class: "controls" }, toggle, bar, video instanceof HTMLVideoElement && enlarge, status));

  const isAtEnd = () => !shouldPlay && isWatched && (position_s === Infinity || video.ended);

  /** @param {string} message */
  function say(message) {
    if (status.textContent !== message) status.textContent = message;
  }

  /** @param {boolean} playing */
  function want(playing) {
    shouldPlay = playing;
    stuck_ms = 0;
    toggle.textContent = playing ? gettext("Pause") : isAtEnd() ? gettext("Replay") : gettext("Play");
    toggle.classList.toggle("urgent", !playing && !isWatched);
    if (!playing || document.hidden) video.pause();
    else if (!isLoading) {
      video.play().catch((error) => {
        if (error.name !== "NotAllowedError") return;
        troubled("autoplay_refused");
        want(false);
        say(gettext("Press Play to start the clip."));
      });
    }
  }

  async function load() {
    [isLoading, isInPlace] = [true, false];
    try {
      await prepare();
    } catch {
      return retry();
    }
    // Told in the address, the browser goes there before it plays. A busy page hears of the metadata too late.
    video.src = position_s > 0 && position_s < Infinity ? `${url}#t=${position_s.toFixed(3)}` : url;
    isLoading = false;
    want(shouldPlay);
  }

  function retry() {
    if (failures === 0) troubled("video_failed");
    say(
      video.canPlayType('video/mp4; codecs="avc1.4d401f"')
        ? gettext("The clip is not loading. Please keep this page open while we retry.")
        : gettext("This browser cannot play the clip. Please copy this page’s address into another browser."),
    );
    isLoading = true;
    setTimeout(() => staged.isConnected && load(), Math.min(500 * 2 ** failures++, LONGEST_WAIT_MS));
  }

  /** Only what the browser says that it played counts, so a jump of the playhead gains nothing. */
  function follow() {
    if (!isInPlace || video.seeking) return;
    for (let range = 0; range < video.played.length; range += 1) {
      if (video.played.start(range) <= furthest_s + SLACK_S) furthest_s = Math.max(furthest_s, video.played.end(range));
    }
    if (video.currentTime !== position_s && !video.paused) {
      [stuck_ms, failures, hasMoved] = [0, 0, true];
      say("");
    }
    position_s = video.currentTime;
    bar.value = position_s / video.duration;
    draw(video.ended ? Infinity : position_s);
  }

  const ticking = setInterval(() => {
    if (!staged.isConnected) return stop();
    follow();
    if (!shouldPlay || document.hidden || isLoading) return;
    stuck_ms += TICK_MS;
    if (stuck_ms === STALL_MS + TICK_MS) {
      if (hasMoved) troubled("stall");
      if (!failures) say(gettext("Loading…"));
    }
    if (stuck_ms >= GIVE_UP_MS) retry();
  }, TICK_MS);

  const leaving = new AbortController();
  function stop() {
    clearInterval(ticking);
    leaving.abort();
    video.removeAttribute("src");
    video.load();
  }

  /** @type {Record<string, () => void>} */
  const handlers = {
    loadedmetadata() {
      // One that is shorter than the last cut has been seen already, and plays again.
      if (!isWatched && position_s >= video.duration) position_s = furthest_s = 0;
      if (position_s || video.currentTime) video.currentTime = Math.min(position_s, video.duration);
      isInPlace = true;
    },
    seeking() {
      if (!isWatched && video.currentTime > furthest_s + SLACK_S) video.currentTime = furthest_s;
    },
    ratechange() {
      if (video.playbackRate !== 1) video.playbackRate = 1;
    },
    // A headset's button, or a phone call.
    pause() {
      if (shouldPlay && video.paused && !video.ended && !document.hidden && !isLoading && video.readyState) want(false);
    },
    ended() {
      follow();
      if (!isWatched && furthest_s < video.duration - SLACK_S) {
        video.currentTime = furthest_s;
        return want(true);
      }
      isWatched = true;
      want(false);
      say("");
      if (document.fullscreenElement) document.exitFullscreen();
      staged.classList.remove("enlarged");
      reachedEnd();
    },
    error: () => isLoading || retry(),
    timeupdate: follow,
  };
  for (const [event, handle] of Object.entries(handlers)) video.addEventListener(event, handle, leaving);
  document.addEventListener("visibilitychange", () => want(shouldPlay), leaving);

  load();
  want(false);
  toggle.disabled = true;
  return {
    async playThrough() {
      if (isWatched) {
        isWatched = false;
        video.currentTime = position_s = furthest_s = from_s;
      }
      toggle.disabled = false;
      want(true);
      await new Promise((resolve) => (reachedEnd = () => resolve(undefined)));
      toggle.disabled = true;
    },
    release() {
      toggle.disabled = false;
    },
  };
}
