/** Drawing a maze by clicking. The form's JSON field holds the state, so typing in it works too. */

import { html, svg } from "../player/drawing/dom.js";
import { doorDrawing, goalDrawing, hiddenDrawing, keyDrawing } from "../player/drawing/maze-parts.js";
import { icon } from "../player/drawing/symbols.js";
import { actionsTo, isAt, walked, whyNoWay } from "./maze-walking.js";

/** @import {Cell, Maze} from "../player/types.js" */

/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const [source, cut, squares, summary] = ["id_maze", "id_cut", "squares", "walk-summary"].map(field);
const [refusal, mazeFault] = ["refusal", "maze-fault"].map(field);

/** The JSON before and after the last resizing, so that a board that grows again gets back what it lost. */
let resized = { from: "", to: "" };

/** @returns {Maze} */
const read = () => ({
  keys: [],
  doors: [],
  hidden: [],
  actions: [],
  reach: 0,
  key_rule: "once",
  ...JSON.parse(source.value),
});

/** @param {(maze: Maze) => void} edit */
function change(edit) {
  const maze = read();
  refusal.textContent = "";
  edit(maze);
  const lines = Object.entries(maze).map(([name, value]) => ` "${name}": ${JSON.stringify(value)}`);
  source.value = `{\n${lines.join(",\n")}\n}`;
  draw();
  check();
}

/** Shows what the server would say of the maze on Save. */
async function check() {
  const sent = source.value;
  const body = new FormData(source.form ?? undefined);
  const reply = await fetch(mazeFault.dataset.check ?? "", { method: "POST", body })
    .then((response) => response.json())
    .catch(() => ({ fault: "" }));
  if (source.value === sent) mazeFault.textContent = reply.fault;
}

/**
 * Takes away whatever stands in the cells.
 * @param {Maze} maze
 * @param {(cell: Cell) => boolean} isGone
 */
function clear(maze, isGone) {
  maze.goals = Object.fromEntries(Object.entries(maze.goals).filter(([, at]) => !isGone(at)));
  maze.keys = maze.keys.filter(({ at }) => !isGone(at));
  maze.doors = maze.doors.filter(({ at }) => !isGone(at));
  maze.hidden = maze.hidden.filter(({ at }) => !isGone(at));
}

/**
 * @param {Maze} maze
 * @param {Cell} at
 */
function click(maze, at) {
  const tool = /** @type {HTMLInputElement} */ (document.querySelector("#tools [name=tool]:checked")).value;
  if (tool === "walk") {
    const actions = actionsTo(maze, at);
    if (!actions.length) refusal.textContent = whyNoWay(maze, at);
    maze.actions.push(...actions);
    return;
  }
  if ((tool === "wall" || tool === "door") && isAt(maze.start)(at)) {
    refusal.textContent = `The start cannot be a ${tool}. Move the start first.`;
    return;
  }
  const [row, column] = at;
  const mark = tool === "wall" && maze.floor[row][column] !== "#" ? "#" : ".";
  maze.floor[row] = maze.floor[row].slice(0, column) + mark + maze.floor[row].slice(column + 1);
  clear(maze, isAt(at));
  const colour = field("colour").value;
  if (tool === "start") maze.start = at;
  if (tool === "goal") maze.goals[field("goal-name").value.trim() || "A"] = at;
  if (tool === "key") maze.keys.push({ at, colour });
  if (tool === "door") maze.doors.push({ at, colour });
  if (tool === "hidden") {
    const [holds, ...others] = ["holds", "could-hold"]
      .flatMap((id) => field(id).value.split(","))
      .map((name) => name.trim());
    const could_hold = [...new Set([holds || "nothing", ...others].filter(Boolean))].sort();
    maze.hidden.push({ at, could_hold, holds: holds || "nothing" });
  }
}

function resize() {
  const sides = ["rows", "columns"].map(field);
  if (sides.some((side) => side.value === "" || !side.validity.valid)) {
    refusal.textContent = "A maze has 1 to 40 rows and columns, so it keeps its size.";
    draw();
    return;
  }
  const [rows, columns] = sides.map((side) => Number(side.value));
  const from = source.value === resized.to ? resized.from : source.value;
  source.value = from;
  change((maze) => setSize(maze, rows, columns));
  resized = { from, to: source.value };
}

/**
 * @param {Maze} maze
 * @param {number} rows
 * @param {number} columns
 */
function setSize(maze, rows, columns) {
  maze.floor = Array.from({ length: rows }, (_, row) => (maze.floor[row] ?? "").padEnd(columns, ".").slice(0, columns));
  maze.start = [Math.min(maze.start[0], rows - 1), Math.min(maze.start[1], columns - 1)];
  clear(maze, ([row, column]) => row >= rows || column >= columns);
}

/**
 * In words, and as a drawing.
 * @param {Maze} maze
 * @param {Cell} cell
 * @returns {[string, SVGElement?]}
 */
function contents(maze, cell) {
  const names = [...Object.keys(maze.goals), ...maze.hidden.flatMap(({ could_hold }) => could_hold)];
  const sorted = [...new Set(names)].filter((name) => name !== "nothing").sort();
  /** @type {(name: string) => SVGElement} */
  const goal = (name) =>
    goalDrawing(name.length > 2 ? name[0] + (name.match(/\d$/) ?? "") : name, sorted.indexOf(name));
  const name = Object.keys(maze.goals).find((each) => isAt(cell)(maze.goals[each]));
  const [key, door] = [maze.keys, maze.doors].map((parts) => parts.find(({ at }) => isAt(cell)(at)));
  const place = maze.hidden.find(({ at }) => isAt(cell)(at));
  if (name) return [`goal ${name}`, goal(name)];
  if (key) return [`${key.colour} key`, keyDrawing(key.colour)];
  if (door) return [`${door.colour} door`, doorDrawing(door.colour)];
  if (place)
    return [
      `hidden place with ${place.holds}`,
      svg("g", {}, hiddenDrawing(), sorted.includes(place.holds) && goal(place.holds)),
    ];
  return [maze.floor[cell[0]][cell[1]] === "#" ? "wall" : isAt(cell)(maze.start) ? "start" : "empty"];
}

function draw() {
  const maze = read();
  const { path, fault } = walked(maze);
  const pause = cut.value === "" ? path.length : Number(cut.value);
  const stepAt = new Map(path.map((cell, step) => [String(cell), step]));
  squares.replaceChildren(
    ...maze.floor.map((marks, row) => {
      const buttons = [...marks].map((mark, column) => {
        const step = stepAt.get(String([row, column]));
        const [words, drawing] = contents(maze, [row, column]);
        const seen = step === undefined ? "" : step <= pause ? "seen" : "unseen";
        const square = html(
          "button",
          {
            type: "button",
            class: mark === "#" ? "obstacle" : seen,
            "aria-label": `Row ${row}, column ${column}: ${words}`,
          },
          drawing ? icon(drawing) : words === "start" ? "S" : String(step ?? ""),
        );
        square.addEventListener("click", () => {
          change((edited) => click(edited, [row, column]));
          /** @type {HTMLElement} */ (squares.children[row].children[column]).focus();
        });
        return square;
      });
      return html("div", {}, ...buttons);
    }),
  );
  field("rows").value = String(maze.floor.length);
  field("columns").value = String(maze.floor[0].length);
  field("reach").checked = maze.reach === 1;
  field("key-rule").value = maze.key_rule;
  const last = maze.actions.length ? `, the last of them ${maze.actions.at(-1)}` : "";
  summary.textContent =
    fault || `The walk has ${maze.actions.length} actions${last}. Participants see the green part before they answer.`;
}

function drawIfReadable() {
  try {
    draw();
  } catch {
    summary.textContent = "The maze’s JSON cannot be read. Save it to see why.";
  }
}

/** @type {Record<string, (maze: Maze) => void>} */
const BUTTONS = {
  wait: (maze) => maze.actions.push("wait"),
  finish: (maze) => maze.actions.push("finish"),
  "step-back": (maze) => maze.actions.pop(),
  "clear-walk": (maze) => maze.actions.splice(0),
};
for (const [id, edit] of Object.entries(BUTTONS)) field(id).addEventListener("click", () => change(edit));
for (const id of ["rows", "columns"]) field(id).addEventListener("change", resize);
// These fields only set the tools, so Enter must not save the step.
field("tools").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement)) return;
  event.preventDefault();
  if (event.target.type === "number") resize();
});
field("reach").addEventListener("change", () =>
  change((maze) => Object.assign(maze, { reach: Number(field("reach").checked) })),
);
field("key-rule").addEventListener("change", () =>
  change((maze) => Object.assign(maze, { key_rule: field("key-rule").value })),
);
for (const input of [source, cut]) input.addEventListener("input", drawIfReadable);
source.addEventListener("change", check);
drawIfReadable();
