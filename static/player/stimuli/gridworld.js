import { createBoard, describeObjects } from "../drawing/board.js";
import { gridObject, OBJECTS, placed } from "../drawing/symbols.js";
import { centre, LEAD_IN_MS, movesFrom, STEP_MS } from "../drawing/walker.js";
import { gettext } from "../drawing/words.js";

/** @import {Episode, Rendering, RenderOptions} from "../types.js" */

/** @type {Record<string, string>} */
const NEXT_MOVES = {
  up: gettext("Next, it moved up."),
  down: gettext("Next, it moved down."),
  left: gettext("Next, it moved to the left."),
  right: gettext("Next, it moved to the right."),
};

/**
 * @param {Episode} episode
 * @param {RenderOptions} options
 * @returns {Rendering}
 */
export function create(episode, options) {
  const board = createBoard(episode, options, {
    layers: Object.entries(episode.objects).map(([colour, cell]) => placed(gridObject(colour), centre(cell))),
    lettered: true,
    description: describeObjects(episode.objects),
  });
  board.walk(0);
  if (!episode.actions.length) return { element: board.element };

  const from = options.from ?? 0;
  const ending = episode.consumed
    ? gettext("It reached the {object}.", { object: OBJECTS[episode.consumed].name })
    : gettext("It reached no object.");
  return {
    element: board.element,
    outcome: `${NEXT_MOVES[episode.actions[from]]} ${ending}`,
    timeline: {
      start_ms: from * STEP_MS - LEAD_IN_MS,
      end_ms: episode.actions.length * STEP_MS,
      moves_ms: movesFrom(from, episode.actions.length),
      draw: (time_ms) => board.walk(Math.max(time_ms, from * STEP_MS)),
    },
  };
}
