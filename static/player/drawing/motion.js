/**
 * How far a movement has got, from 0 to 1.
 * @param {number} elapsed_ms
 * @param {number} duration_ms
 * @param {boolean} reducedMotion
 */
export function eased(elapsed_ms, duration_ms, reducedMotion) {
  const share = Math.min(Math.max(elapsed_ms / duration_ms, 0), 1);
  return reducedMotion ? Math.round(share) : share * share * (3 - 2 * share);
}

/**
 * @param {number[]} from
 * @param {number[]} to
 * @param {number} share
 */
export function between(from, to, share) {
  return from.map((start, axis) => start + (to[axis] - start) * share);
}
