// Stretches of time, such as phases and pauses.
import { sum } from './columns.js';

/**
 * @param {{start_ns: number, end_ns: number}[]} spans
 * @param {number[]} edges
 * @returns {number[]} how much of each interval they take
 */
export function overlaps(spans, edges) {
  return edges
    .slice(1)
    .map((end, i) =>
      sum(
        spans.map(({ start_ns, end_ns }) =>
          Math.max(0, Math.min(end, end_ns) - Math.max(edges[i], start_ns)),
        ),
      ),
    );
}

/**
 * @param {import('./types.js').Data} data
 * @param {'phases' | 'pauses'} kind
 * @param {import('./owners.js').Process[] | null | undefined} picked
 * @returns {import('./types.js').Span[]} those of a process that is picked alone, or else of the one
 *   that has the most
 */
export function spansOf({ timeline }, kind, picked) {
  const images = timeline.images.filter(
    ({ owner }) => picked?.length === 1 && owner === picked[0].owner,
  );
  return images.length && images.every((image) => image[kind])
    ? images.flatMap((image) => image[kind] ?? [])
    : timeline[kind];
}
