// Where the selected threads spent their lives, over time.
import { allRows, column, sum } from './columns.js';
import { format, percentOf } from './format.js';
import { processesOf } from './owners.js';
import { intervalsOf, ofProcesses, sharedEdges } from './series.js';
import { overlaps } from './spans.js';

/** @typedef {import('./types.js').Scene} Scene */

const WAITS = ['wait_ns', 'idle_ns', 'other_wait_ns'];
/** In the order of the stack: key, title, and the metric that shows its stacks. */
const PARTS = [
  ['cpu_ns', 'CPU', 'cpu_ns'],
  ['wait_ns', 'lock wait', 'wait_ns'],
  ['idle_ns', 'idle', 'idle_ns'],
  ['other_wait_ns', 'other wait', 'other_wait_ns'],
  ['rest_ns', 'sleep, I/O and unseen', 'blocked_ns'],
];

/**
 * @param {Scene} scene
 * @param {(number | null)[]} values one for each of the timeline's intervals
 * @param {number[]} edges
 */
function regroup({ data }, values, edges) {
  const sums = edges.slice(1).fill(0);
  const intervals = intervalsOf(data.timeline.edges_ns, edges);
  values.forEach((value, i) => (sums[intervals[i]] += value ?? 0));
  return sums;
}

/**
 * @param {Scene} scene
 * @param {string[]} keys
 * @param {number[]} edges
 * @returns {Map<number, number[][]>} by owner, interval and key
 */
function byOwner({ selection }, keys, edges) {
  const { events, edges_ns: starts } = selection.profile;
  const [owner, slice, ...amounts] = ['owner', 'slice', ...keys].map((key) =>
    column(events.columns, key),
  );
  const intervals = intervalsOf(starts, edges);
  /** @type {Map<number, number[][]>} */
  const found = new Map();
  for (const row of allRows(events)) {
    if (!selection.keptOwners[owner(row)] || !amounts.some((amount) => amount(row))) continue;
    const own = found.get(owner(row)) ?? edges.slice(1).map(() => keys.map(() => 0));
    amounts.forEach((amount, k) => (own[intervals[slice(row)]][k] += amount(row)));
    found.set(owner(row), own);
  }
  return found;
}

/**
 * A wait is counted where it ends, so what a thread has no room for there is moved back.
 * @param {Scene} scene
 * @param {number[]} edges
 * @param {number[]} alive
 * @returns {number[][]} by kind of wait and interval
 */
function spreadWaits(scene, edges, alive) {
  const spread = WAITS.map(() => alive.map(() => 0));
  for (const [id, ended] of byOwner(scene, WAITS, edges)) {
    const owner = scene.selection.profile.owners[id];
    const room = owner && 'tid' in owner ? overlaps([owner], edges) : alive;
    const left = WAITS.map(() => 0);
    for (let i = alive.length - 1; i >= 0; i--) {
      ended[i].forEach((ns, k) => (left[k] += ns));
      const part = Math.min(1, room[i] / (sum(left) || 1));
      left.forEach((ns, k) => {
        spread[k][i] += ns * part;
        left[k] -= ns * part;
      });
    }
  }
  return spread;
}

/**
 * @param {Scene} scene
 * @param {number[]} edges
 * @returns {number[] | null}
 */
function cpuTimes(scene, edges) {
  const { data, selection } = scene;
  if (selection.pick?.threads) {
    if (selection.profile.unmeasured.includes('cpu_ns')) return null;
    const owners = [...byOwner(scene, ['cpu_ns'], edges).values()];
    return edges.slice(1).map((_, i) => sum(owners.map((own) => own[i][0])));
  }
  const { series, edges_ns: times } = data.timeline;
  const whole = series.find(({ key }) => key === 'cpu_pct')?.values ?? [];
  const percents = ofProcesses(scene, 'cpu_pct', whole, false);
  const used = percents.map((percent, i) => ((percent ?? 0) * (times[i + 1] - times[i])) / 100);
  return regroup(scene, used, edges);
}

/**
 * @param {Scene} scene
 * @returns {number[] | null} the parts as `report` gives them, if it does for this selection
 */
function reportedParts({ data, selection: { pick, profile, range } }) {
  if (range || pick?.threads || !data.info.has_all_events) return null;
  const images = (pick?.processes ?? processesOf(profile)).flatMap((process) => process.images);
  if (!pick && processesOf(profile).length < data.info.process_count) return null;
  return PARTS.map(([key]) => sum(images.map(({ time }) => (time ? (time[key] ?? NaN) : 0))));
}

/**
 * It follows the range and the picked processes or thread. Other filters divide no thread's time.
 * @param {Scene} scene
 * @returns {import('./series.js').Plot}
 */
export function threadTimePlot(scene) {
  const { data, selection } = scene;
  const { pick, profile } = selection;
  const edges = sharedEdges(data);
  const alive = pick?.threads
    ? overlaps(pick.threads, edges)
    : regroup(scene, ofProcesses(scene, 'thread_ns', data.timeline.thread_ns, false), edges);
  const [cpu, waits] = [cpuTimes(scene, edges), spreadWaits(scene, edges, alive)];
  const rest = alive.slice();
  /** @type {(wanted: number[]) => number[]} */
  const take = (wanted) => wanted.map((ns, i) => rest[i] - (rest[i] -= Math.min(ns, rest[i])));
  const taken = waits.map(take);
  const times = [take(cpu ?? alive.map(() => 0)), ...taken, rest];

  const { from, to } = selection.range ?? { from: -Infinity, to: Infinity };
  const shares = overlaps([{ start_ns: from, end_ns: to }], edges).map(
    (ns, i) => ns / (edges[i + 1] - edges[i]),
  );
  const reported = reportedParts(scene);
  const totals = reported ?? times.map((values) => sum(values.map((ns, i) => ns * shares[i])));
  const whole = sum(totals.filter((ns) => !Number.isNaN(ns)));
  const isKnown = !pick?.problem && whole > 0;
  /** @type {(values: number[]) => (number | null)[]} */
  const asThreads = (values) =>
    values.map((ns, i) => (isKnown ? ns / (edges[i + 1] - edges[i]) : null));
  const isFiltered = !selection.hasAllEvents && !pick?.threads;
  return {
    key: 'thread_ns',
    title: 'thread time',
    meaning: 'How many threads were alive, and what they did. A wait is spread back from its end.',
    unit: 'threads',
    is_level: false,
    edges,
    values: asThreads(alive),
    reading: format(isKnown ? whole : null, 'ns'),
    caption: isKnown ? `in threads${isFiltered ? ', unfiltered' : ''}` : 'not measured',
    parts: PARTS.map(([key, title, metric], k) => {
      const isSeen = isKnown && (k ? !profile.unmeasured.includes(key) : cpu !== null);
      return {
        key,
        title: key === 'rest_ns' && !cpu ? `CPU, ${title}` : title,
        meaning:
          profile.unmeasured.includes(metric) && !WAITS.includes(key)
            ? 'To see its stacks, record with --cpu.'
            : scene.metric(metric).help,
        values: asThreads(times[k]),
        reading: isSeen
          ? `${reported ? '' : '~'}${format(percentOf(totals[k], whole), 'percent')}`
          : '—',
        metric: selection.measures(metric) ? metric : undefined,
      };
    }),
  };
}
