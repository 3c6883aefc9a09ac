/** The clock and the controls for a stimulus. */

import { button, html, set } from "../drawing/dom.js";
import { gettext } from "../drawing/words.js";
import { load } from "./modules.js";
import { stepper } from "./stepper.js";
import { videoPlayer } from "./video.js";

/** @import {Frames, Rendering, Timeline} from "../types.js" */
/** @import {Trouble} from "./video.js" */

// A frame counts for no more than this, so a hidden tab or a stall pauses playback and skips nothing.
const LONGEST_FRAME_MS = 100;
const BETWEEN_PLAYS_MS = 700;

export const prefersReducedMotion = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

/**
 * @param {{kind: string}} stimulus
 * @param {{from?: number, mediaUrl?: string, stepped?: boolean}} [options]
 * @returns {Promise<Rendering>}
 */
export async function render(stimulus, options = {}) {
  const renderer = await load("stimuli", stimulus.kind);
  return renderer.create(stimulus, { reducedMotion: prefersReducedMotion(), ...options });
}

/** @param {{media_key: string}} step */
export const mediaOf = ({ media_key }) => ({ mediaUrl: `/api/v1/media/${media_key}/` });

/**
 * @typedef {object} Staging
 * @property {boolean} [alreadyWatched]
 * @property {boolean} [stepped] Whether a walk waits after each move.
 * @property {number} [plays] How often it must be played.
 * @property {number} [playsDone] Before this page was loaded.
 * @property {() => void} [played]
 * @property {() => void} [replayed]
 * @property {(kind: Trouble) => void} [troubled]
 */

/**
 * A rendering with its controls. `watched` settles once it has been seen to its end, as often as it must be.
 * @param {Rendering} rendering
 * @param {Staging} staging
 * @returns {{element: HTMLElement, watched: Promise<void>, next?: HTMLElement}} `next` is a stepper's button.
 */
export function stage({ element, timeline, video, inTurn, frames }, staging = {}) {
  const { alreadyWatched = false, replayed = () => undefined, troubled = () => undefined } = staging;
  const host = { alreadyWatched, replayed, troubled };
  const staged = html("div", { class: "stage" }, element);
  const stops_ms = timeline?.stops_ms ?? (staging.stepped ? timeline?.moves_ms : undefined);
  const steps = timeline && stops_ms ? inSteps(timeline, stops_ms) : frames;
  if (steps) return { element: staged, ...stepper(steps, staged, host) };

  const clips = video ? [{ clip: video, holder: staged }] : (inTurn ?? []);
  const players = clips.map(({ clip, holder }) => ({ holder, ...videoPlayer(clip, holder, host) }));
  if (timeline) players.push({ holder: staged, ...timelinePlayer(timeline, staged, host) });
  return { element: staged, watched: playAll(players, staged, staging) };
}

/**
 * Plays each in turn, and that as often as is asked.
 * @param {{holder: HTMLElement, playThrough(): Promise<void>, release(): void}[]} players
 * @param {HTMLElement} staged
 * @param {Staging} staging
 */
async function playAll(players, staged, { alreadyWatched, plays = 1, playsDone = 0, played }) {
  const count = html("p", { class: "hint plays", role: "status" });
  if (plays > 1) staged.append(count);
  for (let done = alreadyWatched ? plays : playsDone; done < plays; done += 1) {
    count.textContent = gettext("Play {number} of {total}", { number: done + 1, total: plays });
    if (done > playsDone) await new Promise((resolve) => setTimeout(resolve, BETWEEN_PLAYS_MS));
    for (const { holder, playThrough } of players) {
      if (players.length > 1 && holder.isConnected) holder.scrollIntoView({ block: "nearest" });
      await playThrough();
    }
    played?.();
  }
  count.remove();
  for (const { release } of players) release();
}

/**
 * Returns a function that plays a stretch of the timeline. What it returns settles at the stretch's end.
 * @param {Timeline} timeline
 * @returns {(from_ms: number, to_ms: number) => Promise<void>}
 */
function clockFor({ draw }) {
  let frame = 0;
  return (from_ms, to_ms) =>
    new Promise((resolve) => {
      cancelAnimationFrame(frame);
      let [now_ms, last] = [from_ms, performance.now()];
      const tick = () => {
        const clock = performance.now();
        now_ms = Math.min(now_ms + Math.min(clock - last, LONGEST_FRAME_MS), to_ms);
        last = clock;
        draw(now_ms);
        if (now_ms < to_ms) frame = requestAnimationFrame(tick);
        else resolve();
      };
      tick();
    });
}

/**
 * @param {Timeline} timeline
 * @param {HTMLElement} staged
 * @param {{alreadyWatched: boolean, replayed(): void}} host
 */
function timelinePlayer(timeline, staged, { alreadyWatched, replayed }) {
  const { start_ms, end_ms, draw } = timeline;
  const play = clockFor(timeline);
  const replay = button(gettext("Replay"), "quiet", () => {
    replayed();
    play(start_ms, end_ms);
  });
  replay.disabled = true;
  staged.append(html("div", { class: "controls" }, replay));
  draw(alreadyWatched ? end_ms : start_ms);
  return { playThrough: () => play(start_ms, end_ms), release: () => void set(replay, { disabled: false }) };
}

/**
 * @param {Timeline} timeline
 * @param {number[]} stops_ms
 * @returns {Frames}
 */
function inSteps(timeline, stops_ms) {
  const play = clockFor(timeline);
  return {
    count: stops_ms.length,
    show: (index, before) => play(stops_ms[Math.min(before, index)], stops_ms[index]),
    isAnimated: true,
  };
}
