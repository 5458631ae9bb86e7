// The timeline's series, for the selected processes and events.
import { allRows, column, sum } from './columns.js';
import { format } from './format.js';
import { liveHeapAt } from './live-heap.js';
import { overlaps, spansOf } from './spans.js';

/** @typedef {import('./types.js').Scene} Scene */
/** @typedef {(number | null)[]} Values */

/**
 * What a chart draws.
 * @typedef {object} Plot
 * @property {string} key
 * @property {string} title
 * @property {string} meaning
 * @property {import('./format.js').Unit} unit
 * @property {boolean} is_level
 * @property {number[]} edges
 * @property {Values} values
 * @property {string} reading shown while the pointer is elsewhere, as are the next and the parts'
 * @property {string} caption
 * @property {Part[]} parts
 */

/**
 * @typedef {object} Part
 * @property {string} key
 * @property {string} title
 * @property {string} meaning
 * @property {Values} values
 * @property {string} reading
 * @property {string} [metric] that shows its stacks
 */

/** By part of RSS: the metrics that show its stacks, the best first. */
const PART_METRICS = /** @type {Record<string, string[]>} */ ({
  rss_heap_bytes: ['peak_bytes', 'growth_bytes'],
  rss_mmap_bytes: ['mapped_resident_bytes', 'mapped_growth_bytes', 'mapped_bytes'],
});

/**
 * The sum over the picked processes, as `timeline --pid` gives it.
 * @param {Scene} scene
 * @param {string} key
 * @param {Values} whole that of all processes
 * @param {boolean} isLevel
 * @returns {Values}
 */
export function ofProcesses({ data: { timeline }, selection: { pick } }, key, whole, isLevel) {
  if (!pick) return whole;
  const owners = new Set(pick.processes.map(({ owner }) => owner));
  const images = timeline.images.filter(({ owner }) => owners.has(owner));
  /** @type {Values} */
  const sums = whole.map(() => null);
  if (images.some(({ values }) => !values)) return sums;
  const lastEnd = Math.max(...images.map(({ end_ns }) => end_ns));
  for (const { first, end_ns: endNs, values } of images) {
    values?.[key].forEach((value, i) => {
      const hasEnded = isLevel && endNs < Math.min(timeline.edges_ns[first + i + 1], lastEnd);
      if (value !== null && !hasEnded) sums[first + i] = value + (sums[first + i] ?? 0);
    });
  }
  return sums;
}

/**
 * The edges that both the timeline and the cells have.
 * @param {import('./types.js').Data} data
 */
export function sharedEdges({ current, timeline }) {
  const edges = current.edges_ns.filter((edge) => timeline.edges_ns.includes(edge));
  return edges.length > 1 ? edges : [current.edges_ns[0], Number(current.edges_ns.at(-1))];
}

/**
 * @param {number[]} starts
 * @param {number[]} edges
 * @returns {number[]} for each start, the index of the interval that it is in
 */
export function intervalsOf(starts, edges) {
  return starts.map((start) =>
    Math.max(
      0,
      edges.slice(0, -1).findLastIndex((edge) => edge <= start),
    ),
  );
}

/**
 * @param {Scene} scene
 * @param {string} key of a series
 * @param {number[]} edges
 * @returns {Values | undefined} undefined if only whole processes have it
 */
function ofEvents({ data, selection }, key, edges) {
  const metric = { heap_bytes: 'growth_bytes', bytes_per_s: 'bytes', wait_ns: 'wait_ns' }[key];
  if (!metric) return undefined;
  const { events, edges_ns: starts, unmeasured } = selection.profile;
  const [slice, amount] = ['slice', metric].map((name) => column(events.columns, name));
  const intervals = intervalsOf(starts, edges);
  const sums =
    key === 'heap_bytes' ? liveHeapAt(selection, edges.slice(1)) : edges.slice(1).fill(0);
  if (key !== 'heap_bytes')
    for (const row of allRows(events).filter(selection.filterOf(events)))
      sums[intervals[slice(row)]] += amount(row);
  return overlaps(spansOf(data, 'pauses', selection.pick?.processes), edges).map((pausedNs, i) => {
    const recordedNs = edges[i + 1] - edges[i] - pausedNs;
    if (!recordedNs || unmeasured.includes(metric) || selection.pick?.problem) return null;
    return key === 'bytes_per_s' ? (sums[i] * 1e9) / recordedNs : sums[i];
  });
}

/**
 * @param {Scene} scene
 * @param {import('./types.js').Series} series
 * @param {Values} wholes
 * @returns {Omit<Part, 'reading'>[]}
 */
function partsOf(scene, series, wholes) {
  const sums = series.parts.map(({ key, values }) => ofProcesses(scene, key, values, true));
  // With several processes, some may have been split and others not.
  const isSplit = wholes.map(
    (whole, i) =>
      sums[0]?.[i] != null &&
      (whole ?? 0) - sum(sums.map((part) => part[i])) <= Math.max((whole ?? 0) / 9, 4 << 20),
  );
  const parts = series.parts.map((part, k) => ({
    ...part,
    values: sums[k].map((value, i) => (isSplit[i] ? value : null)),
    metric: PART_METRICS[part.key]?.find((key) => scene.selection.measures(key)),
  }));
  const values = wholes.map((whole, i) => (isSplit[i] ? null : whole));
  const meaning = 'RSS is split into parts only now and then, and had changed since.';
  return parts.length && values.some(Boolean)
    ? [...parts, { key: 'unsplit', title: 'not split', meaning, values }]
    : parts;
}

/**
 * @param {Scene} scene
 * @param {string} key
 * @returns {Plot}
 */
export function plotOf(scene, key) {
  const { data, selection } = scene;
  const series = data.timeline.series.find((each) => each.key === key) ?? data.timeline.series[0];
  const filtered = selection.hasAllEvents ? undefined : ofEvents(scene, key, sharedEdges(data));
  const edges = filtered ? sharedEdges(data) : data.timeline.edges_ns;
  const values = filtered ?? ofProcesses(scene, key, series.values, series.is_level);
  const { from, to } = selection.range ?? { from: -Infinity, to: Infinity };
  const inRange = values.map((value, i) =>
    edges[i] < to && edges[i + 1] > from ? (value ?? -1) : -1,
  );
  const highest = inRange.lastIndexOf(Math.max(0, ...inRange));
  const isEstimate = data.info.sample_bytes && (key === 'heap_bytes' || key === 'bytes_per_s');
  const parts = partsOf(scene, series, values);
  let caption = selection.range ? 'highest in range' : 'highest reading';
  if (!filtered && !selection.hasAllEvents) caption += ', unfiltered';
  return {
    ...series,
    edges,
    values,
    reading: `${isEstimate && highest >= 0 ? '~' : ''}${format(values[highest], series.unit)}`,
    caption: highest < 0 ? 'not measured' : caption,
    parts: parts.map((part) => ({
      ...part,
      reading:
        part.key === 'unsplit' && part.values[highest] == null
          ? ''
          : format(part.values[highest], series.unit),
    })),
  };
}
