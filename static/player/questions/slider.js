import { html, set } from "../drawing/dom.js";
import { followPointer } from "../drawing/pointing.js";
import { asNumber, gettext } from "../drawing/words.js";

/** @import {Question, Widget, WidgetOptions} from "../types.js" */

/**
 * A range input always has a thumb and a value, so this one is drawn by hand.
 * @param {Question<{minimum: number, maximum: number, low_label: string, middle_label: string,
 *   high_label: string, steps: number}>} question
 * @param {WidgetOptions} host
 * @returns {Widget}
 */
export function create({ format: { minimum, maximum, low_label, middle_label, high_label, steps } }, { id, changed }) {
  /** @type {number | null} */
  let step = null;
  const thumb = html("span", { class: "thumb" });
  const track = html("span", { class: middle_label ? "track halved" : "track" }, thumb);
  const line = html(
    "div",
    {
      class: "line",
      role: "slider",
      tabindex: 0,
      "aria-labelledby": `${id}-prompt`,
      "aria-describedby": `${id}-ends`,
      "aria-valuemin": minimum,
      "aria-valuemax": maximum,
    },
    track,
  );
  const ends = html(
    "div",
    { class: "ends", id: `${id}-ends` },
    html("span", {}, low_label || asNumber(minimum)),
    middle_label && html("span", { class: "middle" }, middle_label),
    html("span", {}, high_label || asNumber(maximum)),
  );
  const readout = html("p", { class: "hint" });
  const isRightToLeft = () => getComputedStyle(line).direction === "rtl";
  const value = () => (step === null ? "" : String(+(minimum + ((maximum - minimum) * step) / steps).toFixed(6)));

  function show() {
    thumb.hidden = step === null;
    const shown = value() && asNumber(Number(value()));
    thumb.style.insetInlineStart = `${(100 * (step ?? 0)) / steps}%`;
    set(line, { "aria-valuenow": value() || minimum, "aria-valuetext": shown || gettext("Not set") });
    readout.textContent = shown || gettext("Click or tap the line, or use the arrow keys.");
  }

  /** @param {number} place */
  function moveTo(place) {
    step = Math.min(Math.max(Math.round(place), 0), steps);
    show();
    changed();
  }

  /** @param {PointerEvent} event */
  function pointAt({ clientX }) {
    const { left, right, width } = track.getBoundingClientRect();
    moveTo((steps * (isRightToLeft() ? right - clientX : clientX - left)) / width);
  }

  followPointer(line, pointAt);
  line.addEventListener("keydown", (event) => {
    const [page, right] = [Math.ceil(steps / 10), isRightToLeft() ? -1 : 1];
    /** @type {Record<string, number>} */
    const moves = { ArrowRight: right, ArrowUp: 1, ArrowLeft: -right, ArrowDown: -1, PageUp: page, PageDown: -page };
    const move = { ...moves, Home: -steps, End: steps }[event.key];
    if (!move) return;
    event.preventDefault();
    // The first key starts from the middle, which may lie between two points.
    const middle = move > 0 ? Math.floor(steps / 2) : Math.ceil(steps / 2);
    moveTo((step ?? middle) + move);
  });
  show();

  return {
    element: html("div", { class: "slider" }, line, ends, readout),
    value,
    restore(stored) {
      step = stored === "" ? null : Math.round((steps * (Number(stored) - minimum)) / (maximum - minimum));
      show();
    },
    focus: () => line.focus({ preventScroll: true }),
  };
}
