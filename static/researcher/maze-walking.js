/** Following and extending a walk while it is drawn. The server has the last word on what is legal. */

import { HEADINGS, headingOf } from "../player/drawing/walker.js";

/** @import {Cell, Maze} from "../player/types.js" */

/** @param {Cell} cell */
export const isAt = (cell) => (/** @type {Cell} */ other) => String(other) === String(cell);

/** @type {(cell: Cell, action: string) => Cell} */
const target = ([row, column], action) => [row + headingOf(action)[1], column + headingOf(action)[0]];

/** @typedef {Maze["keys"][number]} Coloured */

/**
 * Returns the keys in hand that would open the door, or none if they are too few. The maze's first keys go first.
 * @param {Maze} maze
 * @param {Coloured[]} held
 * @param {Coloured} door
 */
function keysFor(maze, held, door) {
  /** @param {Coloured} key */
  const fits = ({ colour }) => (maze.key_rule === "other" ? colour !== door.colour : colour === door.colour);
  const fitting = maze.keys.filter((key) => held.includes(key) && fits(key));
  const needed = maze.key_rule === "two" ? 2 : 1;
  return fitting.length < needed ? [] : fitting.slice(0, needed);
}

/**
 * As far as the walk is legal: its cells, the keys and doors that are left, and the keys in hand.
 * @param {Maze} maze
 */
export function walked(maze) {
  const [path, keys, doors] = [[maze.start], [...maze.keys], [...maze.doors]];
  /** @type {Coloured[]} */
  let held = [];
  /** @param {Cell} cell */
  const isOpen = (cell) => maze.floor[cell[0]]?.[cell[1]] === "." && !doors.some(({ at }) => isAt(cell)(at));
  /** @param {string} action */
  function act(action) {
    const here = path[path.length - 1];
    const there = target(here, action);
    const [key, door] = [keys, doors].map((parts) => parts.findIndex(({ at }) => isAt(there)(at)));
    if (action in HEADINGS) return isOpen(there) && path.push(there);
    if (action.startsWith("take")) {
      if (key < 0) return false;
      held.push(keys.splice(key, 1)[0]);
    } else if (action.startsWith("unlock")) {
      const fitting = door < 0 ? [] : keysFor(maze, held, doors[door]);
      if (!fitting.length) return false;
      doors.splice(door, 1);
      if (maze.key_rule !== "reuse") held = held.filter((each) => !fitting.includes(each));
    }
    return path.push(here);
  }
  const wrong = maze.actions.findIndex((action) => !act(action));
  const fault =
    wrong < 0 ? "" : `Step ${wrong + 1} (${maze.actions[wrong]}) cannot be taken. Take it back, or change the maze.`;
  return { path, keys, doors, held, isOpen, fault };
}

/**
 * A shortest way from the walk's end to the cell. It takes a key that lies there, or unlocks a door that it can.
 * @param {Maze} maze
 * @param {Cell} cell
 */
export function actionsTo(maze, cell) {
  const { path, keys, doors, held, isOpen, fault } = walked(maze);
  const queue = [path[path.length - 1]];
  /** @type {Map<string, string[]>} */
  const ways = new Map([[String(queue[0]), []]]);
  const hasKey = keys.some(({ at }) => isAt(cell)(at));
  const canUnlock = doors.some((door) => isAt(cell)(door.at) && keysFor(maze, held, door).length > 0);
  const verb = canUnlock ? "unlock" : hasKey && maze.reach ? "take" : "";
  for (const here of fault || maze.actions.includes("finish") ? [] : queue) {
    const way = ways.get(String(here)) ?? [];
    if (isAt(cell)(here)) return hasKey ? [...way, "take"] : way;
    for (const heading of Object.keys(HEADINGS)) {
      const next = target(here, heading);
      if (verb && isAt(cell)(next)) return [...way, `${verb}-${heading}`];
      if (ways.has(String(next)) || !isOpen(next)) continue;
      ways.set(String(next), [...way, heading]);
      queue.push(next);
    }
  }
  return [];
}

/**
 * Why `actionsTo` finds no way to the cell.
 * @param {Maze} maze
 * @param {Cell} cell
 */
export function whyNoWay(maze, cell) {
  const { path, doors, held, fault } = walked(maze);
  const door = doors.find(({ at }) => isAt(cell)(at));
  if (fault) return fault;
  if (maze.actions.includes("finish")) return "The agent has taken its goal. Take that back to walk on.";
  if (isAt(cell)(path[path.length - 1])) return "The agent is there already.";
  if (maze.floor[cell[0]][cell[1]] === "#") return "That is a wall.";
  if (door && !keysFor(maze, held, door).length) {
    if (maze.key_rule === "two") return `That door needs two ${door.colour} keys. Walk to them first.`;
    if (maze.key_rule === "other") return `That door needs a key that is not ${door.colour}. Walk to one first.`;
    return `That door needs a ${door.colour} key. Walk to one first.`;
  }
  return "Walls or locked doors are in the way.";
}
