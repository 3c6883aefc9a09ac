/** Drawing a gridworld by clicking. The form's text fields hold the state, so typing in them works too. */

import { html } from "../player/drawing/dom.js";
import { gridObject, icon } from "../player/drawing/symbols.js";

/** @type {Record<string, string>} */
const COLOURS = { B: "blue", G: "green", O: "orange", P: "purple" };
/** @type {Record<string, [number, number]>} */
const MOVES = { U: [-1, 0], R: [0, 1], D: [1, 0], L: [0, -1] };

/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const [grid, moves, cut, squares, refusal] = ["id_grid", "id_moves", "id_cut", "squares", "refusal"].map(field);

const readRows = () =>
  grid.value
    .toUpperCase()
    .split("\n")
    .map((line) => [...line.replace(/\s/g, "")])
    .filter((row) => row.length);
const readMoves = () => [...moves.value.toUpperCase()].filter((letter) => letter in MOVES);

/**
 * Where a move leads: the same square after a bump.
 * @param {string[][]} rows
 * @param {number[]} square
 * @param {string} move
 */
function after(rows, [row, column], move) {
  const next = [row + MOVES[move][0], column + MOVES[move][1]];
  return (rows[next[0]]?.[next[1]] ?? "#") === "#" ? [row, column] : next;
}

/** The start, then the square after each move. @param {string[][]} rows */
function walk(rows) {
  const start = rows.findIndex((row) => row.includes("S"));
  if (start < 0) return [];
  const path = [[start, rows[start].indexOf("S")]];
  for (const move of readMoves()) path.push(after(rows, path[path.length - 1], move));
  return path;
}

/**
 * The moves of a shortest way that crosses no object, or nothing if there is none.
 * @param {string[][]} rows
 * @param {number[]} from
 * @param {number[]} to
 */
function shortestWay(rows, from, to) {
  const ways = new Map([[String(from), ""]]);
  const queue = [from];
  for (const square of queue) {
    if (rows[square[0]][square[1]] in COLOURS) continue;
    for (const move of Object.keys(MOVES)) {
      const next = after(rows, square, move);
      if (ways.has(String(next))) continue;
      ways.set(String(next), ways.get(String(square)) + move);
      queue.push(next);
    }
  }
  return ways.get(String(to)) ?? "";
}

/**
 * @param {string[][]} rows
 * @param {number[] | undefined} from
 * @param {number[]} to
 */
function whyNoWay(rows, from, to) {
  if (!from) return "Put the start somewhere first.";
  if (String(from) === String(to)) return "The agent is there already.";
  if (rows[from[0]][from[1]] in COLOURS) return "The agent has reached an object. Take back a move to walk on.";
  return rows[to[0]][to[1]] === "#" ? "That is an obstacle." : "Obstacles or objects are in the way.";
}

/**
 * @param {number} row
 * @param {number} column
 */
function click(row, column) {
  const tool = /** @type {HTMLInputElement} */ (document.querySelector("#tools :checked")).value;
  let rows = readRows();
  const [mark, end] = [rows[row][column], walk(rows).pop()];
  refusal.textContent = "";
  if (tool === "walk") {
    const way = end ? shortestWay(rows, end, [row, column]) : "";
    if (!way) refusal.textContent = whyNoWay(rows, end, [row, column]);
    moves.value = readMoves().join("") + way;
  } else if (mark !== "." && mark !== "#") {
    refusal.textContent = `The ${mark === "S" ? "start" : `${COLOURS[mark]} object`} is there. Move it first.`;
  } else {
    if (tool !== "#") rows = rows.map((line) => line.map((own) => (own === tool ? "." : own)));
    rows[row][column] = mark === tool ? "." : tool;
    grid.value = rows.map((line) => line.join("")).join("\n");
  }
  draw();
  /** @type {HTMLElement} */ (squares.children[row].children[column]).focus();
}

function draw() {
  const rows = readRows();
  const path = walk(rows);
  const pause = cut.value === "" ? path.length : Number(cut.value);
  const stepAt = new Map(path.map((square, step) => [String(square), step]));
  squares.replaceChildren(
    ...rows.map((marks, row) => {
      const buttons = marks.map((mark, column) => {
        const step = stepAt.get(String([row, column]));
        const holds = { "#": "obstacle", S: "start" }[mark] ?? COLOURS[mark] ?? "empty";
        const walked = step === undefined ? "" : step <= pause ? "seen" : "unseen";
        const square = html(
          "button",
          {
            type: "button",
            class: `${holds} ${walked}`,
            "aria-label": `Row ${row + 1}, column ${column + 1}: ${holds}`,
          },
          mark in COLOURS ? icon(gridObject(COLOURS[mark])) : mark === "S" ? "S" : String(step ?? ""),
        );
        square.addEventListener("click", () => click(row, column));
        return square;
      });
      return html("div", {}, ...buttons);
    }),
  );
  const [row, column] = path[path.length - 1] ?? [];
  const reached = COLOURS[rows[row]?.[column]];
  const ending = reached ? `ends on the ${reached} object` : "reaches no object, so the goal has no right answer";
  field("walk-summary").textContent =
    `The walk has ${readMoves().length} moves, and ${ending}. Participants see the green part before they answer.`;
}

/** @param {number} count */
function keepMoves(count) {
  moves.value = readMoves().slice(0, count).join("");
  draw();
}

field("step-back").addEventListener("click", () => keepMoves(-1));
field("clear-walk").addEventListener("click", () => keepMoves(0));
// These fields only choose the tool, so Enter must not save the step.
field("tools").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault();
});
for (const input of [grid, moves, cut]) input.addEventListener("input", draw);
draw();
