/** The grid, the agent and its trail, for every kind of gridworld. A cell is 100 units wide. */

import { html, set, svg } from "./dom.js";
import { between, eased } from "./motion.js";
import { gridObject, icon, OBJECTS } from "./symbols.js";

/** @import {Cell, Episode, RenderOptions} from "../types.js" */

export const STEP_MS = 450;
export const LEAD_IN_MS = 800;

const WALL = "#2b3447";
/** @type {Record<string, number[]>} */
const HEADINGS = { up: [0, -1], right: [1, 0], down: [0, 1], left: [-1, 0] };

/** @param {Cell} cell */
export const centre = ([row, column]) => [column * 100 + 50, row * 100 + 50];

/** @param {Cell} cell */
export const inWords = ([row, column]) => `row ${row}, column ${column}`;

function agentDrawing() {
  const eyes = svg("g", { fill: "#fff" }, ...[-11, 11].map((cx) => svg("circle", { cx, cy: -3, r: 6.5 })));
  const body = svg("g", {}, svg("circle", { r: 33, fill: "#11151f", stroke: "#fff", "stroke-width": 5 }), eyes);
  return { body, eyes };
}

/**
 * @param {Episode} episode
 * @param {RenderOptions} options
 * @param {{layers: SVGElement[], over?: SVGElement[], lettered: boolean, description: string}} contents
 */
export function createBoard(episode, { reducedMotion, from }, { layers, over = [], lettered, description }) {
  const span = episode.size * 100;
  const inner = span - 200;
  const lines = Array.from({ length: episode.size - 3 }, (_, index) => (index + 2) * 100)
    .map((at) => `M${at} 100v${inner}M100 ${at}h${inner}`)
    .join("");
  const trailLook = { fill: "none", "stroke-width": 13, "stroke-linejoin": "round", "stroke-linecap": "round" };
  const earlierTrail = svg("polyline", { ...trailLook, stroke: "#aab2c3" });
  const trail = svg("polyline", { ...trailLook, stroke: "#e0524d" });
  const agent = agentDrawing();
  const points = episode.path.map(centre);
  const moves = episode.actions.length ? `It has moved ${episode.actions.join(", ")}.` : "It has not moved.";

  const picture = svg(
    "svg",
    {
      class: "board",
      // The outer wall is a whole cell thick. Showing only its edge leaves more room on a phone.
      viewBox: `82 82 ${inner + 36} ${inner + 36}`,
      role: "img",
      "aria-label":
        `A grid of ${episode.size - 2} by ${episode.size - 2} squares. ${description} ` +
        `Blocked: ${episode.obstacles.map(inWords).join("; ") || "none"}. ` +
        `The agent started at ${inWords(episode.path[0])}. ${moves}`,
    },
    svg("rect", { width: span, height: span, fill: WALL }),
    svg("rect", { x: 100, y: 100, width: inner, height: inner, rx: 8, fill: "#fdfdfe" }),
    svg("path", { d: lines, stroke: "#dfe3eb", "stroke-width": 3 }),
    ...episode.obstacles.map(([row, column]) =>
      svg("rect", { x: column * 100 + 2, y: row * 100 + 2, width: 96, height: 96, rx: 8, fill: WALL }),
    ),
    earlierTrail,
    trail,
    svg("circle", { cx: points[0][0], cy: points[0][1], r: 14, fill: "#fff", stroke: WALL, "stroke-width": 7 }),
    ...layers,
    agent.body,
    ...over,
  );
  const key = html(
    "ul",
    { class: "board-key", "aria-hidden": "true" },
    html("li", {}, icon(agentDrawing().body), "agent"),
    ...Object.entries(OBJECTS).map(([colour]) => html("li", {}, icon(gridObject(colour, lettered)), colour)),
  );

  /**
   * Draws the agent `walked_ms` into its walk, and returns where it is.
   * @param {number} walked_ms
   */
  function walk(walked_ms) {
    const step = Math.min(Math.max(Math.ceil(walked_ms / STEP_MS), 0), episode.actions.length);
    const share = step ? eased(walked_ms - (step - 1) * STEP_MS, STEP_MS, reducedMotion) : 0;
    const heading = step ? HEADINGS[episode.actions[step - 1]] : [0, 0];
    const [last, next] = [points[Math.max(step - 1, 0)], points[step]];
    const isBump = String(last) === String(next);
    const nudge = isBump ? 22 * Math.sin(Math.PI * share) : 0;
    const at = between(last, next, share).map((value, axis) => value + heading[axis] * nudge);
    // It shrinks onto the object that it reaches, so that the object can still be seen.
    const scale = episode.consumed && step === episode.actions.length ? 1 - 0.42 * share : 1;
    const split = Math.min(from ?? 0, step);
    set(agent.body, { transform: `translate(${at}) scale(${scale})` });
    set(agent.eyes, { transform: `translate(${heading.map((along) => along * 7)})` });
    set(earlierTrail, { points: points.slice(0, split + 1).join(" ") });
    set(trail, { points: step > split ? [...points.slice(split, step), at].join(" ") : "" });
    return at;
  }

  return { element: html("div", {}, picture, key), walk };
}

/** @param {Record<string, Cell>} objects */
export function describeObjects(objects) {
  return Object.entries(objects)
    .map(([colour, cell]) => `The ${OBJECTS[colour].name} is at ${inWords(cell)}.`)
    .join(" ");
}
