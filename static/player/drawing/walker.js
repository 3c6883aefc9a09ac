/** The agent and its trail, for gridworlds and mazes. A cell is 100 units wide. */

import { set, svg } from "./dom.js";
import { between, eased } from "./motion.js";

/** @import {Cell, RenderOptions} from "../types.js" */

export const STEP_MS = 450;
export const LEAD_IN_MS = 800;
export const WALL = "#2b3447";

/** As x and y. @type {Record<string, number[]>} */
export const HEADINGS = { up: [0, -1], right: [1, 0], down: [0, 1], left: [-1, 0] };

/** @param {number[]} cell */
export const centre = ([row, column]) => [column * 100 + 50, row * 100 + 50];

/** The way that an action such as `up` or `unlock-up` faces. @param {string} action */
export const headingOf = (action) => HEADINGS[action.replace(/.*-/, "")] ?? [0, 0];

/** How many actions have begun. @param {number} walked_ms @param {number} actions */
export const stepAt = (walked_ms, actions) => Math.min(Math.max(Math.ceil(walked_ms / STEP_MS), 0), actions);

/** The moments at which the agent stands still, from one move to another. @param {number} first @param {number} last */
export const movesFrom = (first, last) =>
  Array.from({ length: last - first + 1 }, (_, moves) => (first + moves) * STEP_MS);

export function agentDrawing() {
  const eyes = svg("g", { fill: "#fff" }, ...[-11, 11].map((cx) => svg("circle", { cx, cy: -3, r: 6.5 })));
  const body = svg("g", {}, svg("circle", { r: 33, fill: "#11151f", stroke: "#fff", "stroke-width": 5 }), eyes);
  return { body, eyes };
}

/**
 * @param {{path: Cell[], actions: string[]}} walked
 * @param {boolean} arrives Whether the walk ends on a goal.
 * @param {RenderOptions} options
 */
export function createWalker({ path, actions }, arrives, { reducedMotion, from }) {
  const trailLook = { fill: "none", "stroke-width": 13, "stroke-linejoin": "round", "stroke-linecap": "round" };
  const earlierTrail = svg("polyline", { ...trailLook, stroke: "#aab2c3" });
  const trail = svg("polyline", { ...trailLook, stroke: "#e0524d" });
  const agent = agentDrawing();
  const points = path.map(centre);
  const [cx, cy] = points[0];
  const start = svg("circle", { cx, cy, r: 14, fill: "#fff", stroke: WALL, "stroke-width": 7 });

  /**
   * Draws the agent `walked_ms` into its walk, and returns where it is.
   * @param {number} walked_ms
   */
  function walk(walked_ms) {
    const step = stepAt(walked_ms, actions.length);
    const share = step ? eased(walked_ms - (step - 1) * STEP_MS, STEP_MS, reducedMotion) : 0;
    const heading = headingOf(actions[step - 1] ?? "");
    const [last, next] = [points[Math.max(step - 1, 0)], points[step]];
    const isBump = String(last) === String(next);
    const nudge = isBump ? 22 * Math.sin(Math.PI * share) : 0;
    const at = between(last, next, share).map((value, axis) => value + heading[axis] * nudge);
    // It shrinks onto the object that it reaches, so that the object can still be seen.
    const scale = arrives && step === actions.length ? 1 - 0.42 * share : 1;
    const split = Math.min(from ?? 0, step);
    set(agent.body, { transform: `translate(${at}) scale(${scale})` });
    set(agent.eyes, { transform: `translate(${heading.map((along) => along * 7)})` });
    set(earlierTrail, { points: points.slice(0, split + 1).join(" ") });
    set(trail, { points: step > split ? [...points.slice(split, step), at].join(" ") : "" });
    return at;
  }

  return { trail: [earlierTrail, trail, start], body: agent.body, walk };
}
