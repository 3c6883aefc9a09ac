/** Keeping a key that is pressed to scroll from giving or changing an answer. */

const LINE_PX = 40;
const PAGE_SHARE = 0.85;
const CONTROLS = "[type=radio], [type=checkbox], [role=slider]";

/**
 * Returns how far down the key scrolls, or undefined if it is no such key.
 * @param {KeyboardEvent} event
 */
function distanceOf({ key, shiftKey }) {
  const [page, whole] = [PAGE_SHARE * innerHeight, document.documentElement.scrollHeight];
  /** @type {Record<string, number>} */
  const distances = { ArrowDown: LINE_PX, ArrowUp: -LINE_PX, PageDown: page, PageUp: -page, End: whole, Home: -whole };
  return key === " " ? (shiftKey ? -page : page) : distances[key];
}

/** @param {Element} control */
function isWhollyInView(control) {
  const box = control.closest(".card")?.getBoundingClientRect();
  return Boolean(box && box.top >= 0 && box.bottom <= innerHeight);
}

/**
 * Makes those keys scroll while the focus rests on a control where the player or a click left it. Someone who goes
 * to a control by keyboard, or works it with ← or →, has all its keys.
 * @param {(control: Element) => boolean} hasArrows Whether ↑ and ↓ stand for the control's options. They then
 *   answer, unless there is something to scroll to.
 * @param {AbortSignal} signal
 * @returns {() => void} To be called after the player has moved the focus.
 */
export function keepScrollKeys(hasArrows, signal) {
  /** @type {EventTarget | null} */
  let restsOn = null;
  let hasPointed = false;
  const listening = { capture: true, signal };

  addEventListener("pointerdown", () => (hasPointed = true), listening);
  addEventListener(
    "focusin",
    ({ target }) => {
      if (target !== restsOn) restsOn = null;
    },
    listening,
  );
  addEventListener(
    "keydown",
    (event) => {
      const { target, key } = event;
      if (hasPointed) [restsOn, hasPointed] = [target, false];
      if (target !== restsOn || !(target instanceof Element && target.matches(CONTROLS))) return;
      const distance = distanceOf(event);
      if (key === "ArrowLeft" || key === "ArrowRight") restsOn = null;
      if (distance === undefined || (key.startsWith("Arrow") && hasArrows(target) && isWhollyInView(target))) return;
      event.preventDefault();
      event.stopPropagation();
      scrollBy(0, distance);
    },
    listening,
  );
  // Firefox ticks a box when Space comes up, even if it went down for nothing.
  addEventListener(
    "keyup",
    (event) => {
      if (
        event.key === " " &&
        event.target === restsOn &&
        event.target instanceof Element &&
        event.target.matches(CONTROLS)
      )
        event.preventDefault();
    },
    listening,
  );
  return () => {
    restsOn = document.activeElement;
  };
}
