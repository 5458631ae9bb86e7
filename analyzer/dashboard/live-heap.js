// The heap that is live at a moment, which unlike growth does not count processes that have ended.
import { allRows, column } from './columns.js';

/** @typedef {import('./selection.js').Selection} Selection */

/**
 * Whatever the selection's range. A process that is picked by itself stays as it ended.
 * @param {Selection} selection
 * @param {(afterNs: number, stack: number, bytes: number) => void} visit
 */
function eachChange(selection, visit) {
  const { profile, pick } = selection;
  const kinds = [profile.earlier_heap, profile.events, profile.heap_shifts];
  if (pick?.processes.length !== 1) kinds.push(profile.exited_heap);
  for (const cells of kinds) {
    const [slice, stack, bytes] = ['slice', 'stack', 'growth_bytes'].map((key) =>
      column(cells.columns, key),
    );
    for (const row of allRows(cells).filter(selection.filterOf(cells))) {
      const afterNs = cells === profile.earlier_heap ? -1 : profile.edges_ns[slice(row)];
      if (bytes(row)) visit(afterNs, selection.stacks.shown[stack(row)], bytes(row));
    }
  }
}

/**
 * @param {Selection} selection
 * @param {number} time one of the profile's edges
 */
export function liveHeapByStack(selection, time) {
  const live = new Float64Array(selection.stacks.count);
  eachChange(selection, (afterNs, stack, bytes) => (live[stack] += afterNs < time ? bytes : 0));
  return live;
}

/**
 * @param {Selection} selection
 * @param {number[]} times some of the profile's edges, in order
 */
export function liveHeapAt(selection, times) {
  /** @type {Map<number, number>} */
  const changes = new Map();
  eachChange(selection, (afterNs, _, bytes) =>
    changes.set(afterNs, bytes + (changes.get(afterNs) ?? 0)),
  );
  return times.map((time) =>
    [...changes].reduce((live, [afterNs, bytes]) => live + (afterNs < time ? bytes : 0), 0),
  );
}
