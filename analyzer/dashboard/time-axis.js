// Placing times across a width.
import { formatTime } from './format.js';

/** @typedef {import('./types.js').Range} Range */

const LABEL_PX = 100;
const CLOCK_STEPS_NS = [10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600].map(
  (seconds) => seconds * 1e9,
);

/**
 * The least round number, of 1, 2 or 5 times a power of ten, that is not below the value.
 * @param {number} value
 */
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((digit) => digit * power >= value) ?? 10);
}

/**
 * @param {number} from
 * @param {number} to
 * @param {number} pixels
 */
export function timeTicks(from, to, pixels) {
  const least = Math.max(1e3, ((to - from) * LABEL_PX) / Math.max(pixels, LABEL_PX));
  const step =
    least <= 5e9
      ? roundUp(least)
      : (CLOCK_STEPS_NS.find((ns) => ns >= least) ?? roundUp(least / 36e11) * 36e11);
  const ticks = [];
  // A label at the very end would be pushed back over its neighbour.
  for (let v = Math.ceil(from / step) * step; v <= to - least / 3; v += step)
    ticks.push({ v, label: formatTime(v, step) });
  return ticks;
}

/**
 * @param {Range} visible
 * @param {number} from
 * @param {number} to
 * @returns {string} a style
 */
export function placeWithin(visible, from, to) {
  if (to < visible.from || from > visible.to) return 'display: none';
  const [left, right] = [Math.max(from, visible.from), Math.min(to, visible.to)].map(
    (time) => (100 * (time - visible.from)) / (visible.to - visible.from),
  );
  return `left: ${left}%; width: ${right - left}%`;
}

/** @param {Iterable<HTMLElement>} labels on one line; each that would overprint one to its left is hidden */
export function thinOut(labels) {
  const boxes = [...labels].map((label) => ({ label, box: label.getBoundingClientRect() }));
  let taken = -Infinity;
  for (const { label, box } of boxes.sort((a, b) => a.box.left - b.box.left)) {
    label.style.visibility = box.left < taken ? 'hidden' : '';
    if (box.left >= taken) taken = box.right;
  }
}
