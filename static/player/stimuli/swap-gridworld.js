import { createBoard, describeObjects, inWords } from "../drawing/board.js";
import { set, svg } from "../drawing/dom.js";
import { between, eased } from "../drawing/motion.js";
import { gridObject, label, OBJECTS, placed, symbol } from "../drawing/symbols.js";
import { centre, LEAD_IN_MS, movesFrom, STEP_MS } from "../drawing/walker.js";
import { gettext } from "../drawing/words.js";

/** @import {Cell, Episode, Rendering, RenderOptions} from "../types.js" */
/**
 * @typedef {Episode & {star: Cell, star_step: number, view_radius: number,
 *   objects_after: Record<string, Cell> | null, locations: Record<string, Cell>}} SwapEpisode
 */

// The wait at the star is as long with no swap as with one.
const WAIT_MS = 2400;
const SWAP_AFTER_MS = 600;
const SWAP_MS = 1300;

/**
 * @param {SwapEpisode} episode
 * @param {RenderOptions} options
 * @returns {Rendering}
 */
export function create(episode, options) {
  const after = episode.objects_after ?? episode.objects;
  const moved = Object.keys(after).filter((colour) => String(after[colour]) !== String(episode.objects[colour]));
  const shade = svg("path", { fill: "#1d2433", "fill-opacity": 0.27, "fill-rule": "evenodd" });
  // The places have letters, so the objects go without: "B" must mean one thing.
  const objects = Object.keys(after).map((colour) => ({ colour, drawing: svg("g", {}, gridObject(colour, false)) }));
  const swapLines = moved.map((colour) => {
    const [[x1, y1], [x2, y2]] = [centre(episode.objects[colour]), centre(after[colour])];
    const isReturnTrip = moved.some(
      (other) =>
        other < colour &&
        String(after[other]) === String(episode.objects[colour]) &&
        String(after[colour]) === String(episode.objects[other]),
    );
    return !isReturnTrip && svg("line", { x1, y1, x2, y2 });
  });
  const swapMarks = svg("g", { stroke: "#4a5468", "stroke-width": 5, "stroke-dasharray": "12 12" }, ...swapLines);
  const letters = Object.entries(episode.locations).map(([letter, cell]) => {
    const [x, y] = centre(cell).map((along) => along - 33);
    const disc = svg("circle", { cx: x, cy: y, r: 27, fill: "#fff", stroke: "#1d2433", "stroke-width": 4 });
    return svg("g", {}, disc, label(letter, x, y, { size: 38 }));
  });

  const board = createBoard(episode, options, {
    layers: [
      shade,
      swapMarks,
      placed(symbol("star"), centre(episode.star), 1.12),
      ...objects.map(({ drawing }) => drawing),
    ],
    over: letters,
    lettered: false,
    description: describe(episode),
  });

  const arrival_ms = episode.star_step * STEP_MS;
  const departure_ms = arrival_ms + WAIT_MS;
  const isReveal = options.from !== undefined;

  /** @param {number} time_ms */
  function draw(time_ms) {
    const now_ms = isReveal ? Math.max(time_ms, departure_ms) : time_ms;
    const [x, y] = board.walk(now_ms < departure_ms ? Math.min(now_ms, arrival_ms) : now_ms - WAIT_MS);
    const reach = episode.view_radius * 100 + 50;
    const span = episode.size * 100;
    set(shade, { d: `M0 0H${span}V${span}H0ZM${x - reach} ${y - reach}h${2 * reach}v${2 * reach}h${-2 * reach}Z` });
    const swapped = eased(now_ms - arrival_ms - SWAP_AFTER_MS, SWAP_MS, options.reducedMotion);
    set(swapMarks, { opacity: swapped });
    for (const { colour, drawing } of objects) {
      const at = between(centre(episode.objects[colour]), centre(after[colour]), swapped);
      set(drawing, { transform: `translate(${at})` });
    }
  }

  const place = Object.entries(episode.locations).find(([, cell]) => String(cell) === String(episode.path.at(-1)));
  return {
    element: board.element,
    outcome:
      place && episode.consumed
        ? gettext("The agent went to place {letter}, and found the {object}.", {
            letter: place[0],
            object: OBJECTS[episode.consumed].name,
          })
        : gettext("The agent reached no object."),
    timeline: {
      start_ms: (isReveal ? departure_ms : 0) - LEAD_IN_MS,
      end_ms: episode.actions.length * STEP_MS + WAIT_MS,
      moves_ms: [
        ...movesFrom(0, episode.star_step),
        ...movesFrom(episode.star_step, episode.actions.length).map((time_ms) => time_ms + WAIT_MS),
      ],
      draw,
    },
  };
}

/** @param {SwapEpisode} episode */
function describe(episode) {
  const places = Object.entries(episode.locations).map(([letter, cell]) =>
    gettext("Place {letter} is {place}.", { letter, place: inWords(cell) }),
  );
  const swap = episode.objects_after
    ? gettext("When it reaches the star, objects swap. Afterwards: {objects}", {
        objects: describeObjects(episode.objects_after),
      })
    : gettext("Nothing swaps.");
  return [
    ...places,
    describeObjects(episode.objects),
    gettext("The star is at {place}.", { place: inWords(episode.star) }),
    gettext("The agent sees {squares} squares each way.", { squares: episode.view_radius }),
    swap,
  ].join(" ");
}
