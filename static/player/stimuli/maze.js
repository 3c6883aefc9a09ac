import { inWords as cellInWords, describeBlocked } from "../drawing/board.js";
import { html, set, svg } from "../drawing/dom.js";
import { doorDrawing, goalDrawing, hiddenDrawing, keyDrawing } from "../drawing/maze-parts.js";
import { eased } from "../drawing/motion.js";
import { icon, label, placed } from "../drawing/symbols.js";
import { agentDrawing, centre, createWalker, LEAD_IN_MS, movesFrom, STEP_MS, stepAt, WALL } from "../drawing/walker.js";
import { gettext, named } from "../drawing/words.js";

/** @import {Cell, Maze, Rendering, RenderOptions} from "../types.js" */
/**
 * @typedef {Maze & {labels: Record<string, string>, colour_labels: Record<string, string>, path: Cell[],
 *   used_at: (number | null)[], held: string[][], taken: string | null, sight: Record<string, string>}} WalkedMaze
 */

const SHADE = { fill: "#1d2433", "fill-opacity": 0.27 };

/** Counted from 1, as people count. @param {Cell} cell */
const inWords = ([row, column]) => cellInWords([row + 1, column + 1]);

/**
 * @param {WalkedMaze} maze
 * @param {RenderOptions} options
 * @returns {Rendering}
 */
export function create(maze, options) {
  const [width, height] = [maze.floor[0].length, maze.floor.length];
  const names = Object.keys(maze.labels).sort();
  const held = maze.hidden.filter(({ holds }) => names.includes(holds));
  /** @type {[string, Cell][]} */
  const goals = [
    ...Object.entries(maze.goals),
    ...held.map(({ holds, at }) => /** @type {[string, Cell]} */ ([holds, at])),
  ];
  /** @type {(name: string) => SVGElement} */
  const goal = (name) => goalDrawing(maze.labels[name], names.indexOf(name));
  /** @type {(colour: string) => SVGElement} */
  const key = (colour) => keyDrawing(colour, maze.colour_labels[colour]);
  const parts = [
    ...maze.keys.map(({ at, colour }) => placed(key(colour), centre(at), 0.9)),
    ...maze.doors.map(({ at, colour }) => placed(doorDrawing(colour, maze.colour_labels[colour]), centre(at))),
  ];
  /** @type {(isOne: (cell: number) => boolean) => string} */
  const squares = (isOne) =>
    Array.from({ length: width * height }, (_, cell) =>
      isOne(cell) ? `M${(cell % width) * 100} ${Math.floor(cell / width) * 100}h100v100h-100Z` : "",
    ).join("");

  const marks = maze.floor.join("");
  const shade = svg("path", SHADE);
  const pause = svg(
    "g",
    {},
    svg("rect", { x: -34, y: -15, width: 68, height: 30, rx: 15, fill: "#fff", stroke: WALL, "stroke-width": 4 }),
    label("•••", 0, 0, { size: 28 }),
  );
  const { trail, body, walk } = createWalker(maze, Boolean(maze.taken), options);
  const picture = svg(
    "svg",
    {
      class: "board maze",
      viewBox: `-18 -18 ${width * 100 + 36} ${height * 100 + 36}`,
      role: "img",
      "aria-label": describe(maze, goals),
    },
    svg("rect", { x: -18, y: -18, width: width * 100 + 36, height: height * 100 + 36, rx: 14, fill: WALL }),
    svg("path", { d: squares((cell) => marks[cell] !== "#"), fill: "#fdfdfe", stroke: "#dfe3eb", "stroke-width": 3 }),
    shade,
    ...trail,
    ...maze.hidden.map(({ at }) => placed(hiddenDrawing(), centre(at))),
    ...goals.map(([name, cell]) => placed(goal(name), centre(cell))),
    ...parts,
    body,
    pause,
  );
  const inHand = maze.keys.length ? html("p", { class: "in-hand", "aria-hidden": "true" }) : null;
  /** @type {(drawing: SVGElement, words: string) => HTMLElement} */
  const entry = (drawing, words) => html("li", {}, icon(drawing), words);
  const legend = html(
    "ul",
    { class: "board-key", "aria-hidden": "true" },
    entry(agentDrawing().body, gettext("agent")),
    ...names.map((name) => entry(goal(name), named(name))),
    maze.keys.length > 0 && entry(key(maze.keys[0].colour), gettext("key")),
    maze.doors.length > 0 && entry(doorDrawing(maze.doors[0].colour), gettext("locked door")),
    maze.hidden.length > 0 && entry(hiddenDrawing(), gettext("hidden place")),
    maze.hidden.length > 0 &&
      entry(svg("rect", { x: -46, y: -46, width: 92, height: 92, ...SHADE }), gettext("out of its sight")),
  );

  const from = options.from ?? 0;
  let shown = -1;

  /** @param {number} time_ms */
  function draw(time_ms) {
    const now_ms = Math.max(time_ms, from * STEP_MS);
    const [x, y] = walk(now_ms);
    const isWaiting = maze.actions[stepAt(now_ms, maze.actions.length) - 1] === "wait";
    set(pause, { transform: `translate(${x} ${y + (y < 100 ? 48 : -48)})`, opacity: Number(isWaiting) });
    maze.used_at.forEach((step, part) => {
      const gone = step === null ? 0 : eased(now_ms - (step - 1) * STEP_MS, STEP_MS, options.reducedMotion);
      set(parts[part], { opacity: 1 - gone });
    });
    // What it sees and holds changes half-way through a step.
    const step = stepAt(now_ms - STEP_MS / 2, maze.actions.length);
    if (step === shown) return;
    shown = step;
    const sight = maze.sight[String(maze.path[step])];
    if (sight) set(shade, { d: squares((cell) => sight[cell] === "0" && marks[cell] !== "#") });
    const keys = maze.held[step].map((colour) => icon(key(colour)));
    inHand?.replaceChildren(gettext("Keys in hand:"), " ", ...(keys.length ? keys : [gettext("none")]));
  }

  draw(0);
  const rule = keyRule(maze);
  const element = html("div", {}, picture, inHand, rule ? html("p", { class: "key-rule" }, rule) : null, legend);
  if (maze.actions.length <= from) return { element };
  return {
    element,
    outcome: maze.taken
      ? gettext("The agent took {goal}.", { goal: named(maze.taken) })
      : gettext("The agent took no goal."),
    timeline: {
      start_ms: from * STEP_MS - LEAD_IN_MS,
      end_ms: maze.actions.length * STEP_MS,
      moves_ms: movesFrom(from, maze.actions.length),
      draw,
    },
  };
}

/** Returns the rule of keys in words, unless it is the one that people expect. @param {Maze} maze */
function keyRule(maze) {
  const rules = {
    once: "",
    reuse: gettext("A key opens every door of its colour, and is not used up."),
    two: gettext("A door takes two keys of its colour."),
    other: gettext("A door takes one key of any other colour."),
  };
  return maze.doors.length ? rules[maze.key_rule] : "";
}

/**
 * @param {WalkedMaze} maze
 * @param {[string, Cell][]} goals
 */
function describe(maze, goals) {
  const walls = maze.floor.flatMap((marks, row) =>
    [...marks.matchAll(/#+/g)].map((run) =>
      gettext("row {row}, columns {first} to {last}", {
        row: row + 1,
        first: run.index + 1,
        last: run.index + run[0].length,
      }),
    ),
  );
  return [
    gettext("A maze of {rows} by {columns} squares.", { rows: maze.floor.length, columns: maze.floor[0].length }),
    ...goals.map(([name, cell]) => gettext("{goal} is at {place}.", { goal: named(name), place: inWords(cell) })),
    ...maze.hidden.map(({ at }) => gettext("A hidden place is at {place}.", { place: inWords(at) })),
    ...maze.keys.map(({ at, colour }) =>
      gettext("A key ({colour}) is at {place}.", { colour: named(colour), place: inWords(at) }),
    ),
    ...maze.doors.map(({ at, colour }) =>
      gettext("A locked door ({colour}) is at {place}.", { colour: named(colour), place: inWords(at) }),
    ),
    describeBlocked(walls),
    gettext("The agent started at {place}.", { place: inWords(maze.start) }),
    maze.actions.length
      ? gettext("Its actions: {actions}.", { actions: maze.actions.map(named).join(", ") })
      : gettext("It has not moved."),
  ].join(" ");
}
