// The two sides of a comparison: a baseline and this run, or two points of this run.
import { sum } from './columns.js';
import { sideOf } from './flame-tree.js';
import { formatTime } from './format.js';
import { liveHeapByStack } from './live-heap.js';
import { pickNamesakes } from './owners.js';
import { pruningNotices } from './widgets.js';

/** An estimate of some bytes has a variance of at most that times the sampling interval. */
const SIGMAS = 3;

/** @typedef {import('./types.js').Scene} Scene */
/** @typedef {{name: string, base: number, now: number, verdict: string}} Row */

/**
 * @typedef {object} Comparison
 * @property {string} label
 * @property {string} key of the metric whose unit it has
 * @property {import('./flame-tree.js').Side[]} sides
 * @property {number[]} totals
 * @property {boolean[]} areEstimates by side
 * @property {Row[]} rows
 * @property {string} verdict of the total; empty if nothing is judged
 * @property {(name: string, values: number[]) => boolean} hasChanged so that its frames take a colour
 * @property {string[]} notices
 */

/**
 * @param {string[][]} names by side and function
 * @param {Float64Array[]} values likewise
 * @returns {Row[]} the largest change first
 */
function changesBySite(names, values) {
  /** @type {Map<string, Row>} */
  const byName = new Map();
  const [base, now] = values.map((side) => (Number.isNaN(side[0]) ? NaN : 0));
  values.forEach((side, index) =>
    side.forEach((value, id) => {
      const name = names[index][id];
      byName.set(name, {
        name,
        base,
        now,
        verdict: '',
        ...byName.get(name),
        [index ? 'now' : 'base']: value,
      });
    }),
  );
  return [...byName.values()]
    .filter((row) => (row.base || row.now) && row.base !== row.now)
    .sort((a, b) => Math.abs(b.now - b.base) - Math.abs(a.now - a.base));
}

/** @param {import('./types.js').Change} change */
function verdictOf({ verdict, remark }) {
  return remark ? `${verdict}: ${remark}` : verdict;
}

/**
 * `diff` judges whole runs, by its usual metrics.
 * @param {Scene} scene
 * @param {string} key
 * @returns {Pick<Comparison, 'rows' | 'verdict' | 'hasChanged'> | null}
 */
function judgement({ data: { diff }, selection }, key) {
  const total = diff?.totals.find(({ metric }) => metric === key);
  if (!diff || !total || !selection.isWhole) return null;
  const changes = diff.changes.filter(({ kind, metric }) => kind === 'function' && metric === key);
  const proven = new Set(
    changes
      .filter(({ verdict }) => verdict === 'regressed' || verdict === 'improved')
      .map(({ name }) => name),
  );
  if (total.verdict === 'regressed' || total.verdict === 'improved') proven.add('all');
  return {
    rows: changes.map((change) => ({
      name: change.name,
      base: change.base ?? NaN,
      now: change.new ?? NaN,
      verdict: verdictOf(change),
    })),
    verdict: verdictOf(total),
    hasChanged: (name) => proven.has(name),
  };
}

/**
 * @param {Scene} scene
 * @param {import('./types.js').Profile} baseline
 * @returns {Comparison}
 */
export function againstBaseline(scene, baseline) {
  const { data, selection, state } = scene;
  const { key, base, label, is_timing: isTiming } = scene.metric(state.metric);
  const { pick } = selection;
  const sides = [
    selection.with({ range: null, pick: pickNamesakes(baseline, pick) }, baseline),
    pick ? selection.with({ pick: pickNamesakes(data.current, pick) }) : selection,
  ];
  const areEstimates = sides.map(({ profile }) => profile.estimated.includes(key));
  const isNoisy = isTiming || areEstimates.includes(true);
  const judged = judgement(scene, key);
  const remarks = [
    selection.range && 'The selected range is compared with the whole baseline.',
    selection.pick &&
      'Ids differ between runs, so both sides have every process and thread of the same name.',
    sides[0].problem,
    !judged &&
      `These differences are not judged${isNoisy ? ', and may be noise' : ''}: use \`heaplock diff --by ${key}\`, with filters as options.`,
    ...baseline.limitations.map((text) => `Baseline: ${text}`),
  ];
  return {
    label,
    key,
    sides: sides.map((side) => sideOf(side.stacks, side.byStack(base))),
    totals: sides.map((side) => side.total(key)),
    areEstimates,
    notices: [
      ...remarks.flatMap((text) => text || []),
      ...pruningNotices(baseline),
      ...pruningNotices(data.current),
    ],
    ...(judged ?? {
      rows: changesBySite(
        sides.map(({ stacks }) => stacks.names),
        sides.map((side) => side.bySite(key)),
      ),
      verdict: '',
      hasChanged: () => !isNoisy && !selection.range,
    }),
  };
}

/**
 * @param {Scene} scene
 * @returns {[string, string][]} times and their labels, in order
 */
export function comparablePoints({ data, selection, state }) {
  const edges = data.current.edges_ns;
  /** @type {[number, string][]} */
  const named = [state.first, state.second].filter(Boolean).map((time) => [Number(time), 'point']);
  named.push([edges[0], 'start']);
  for (const { start_ns, name } of data.timeline.phases) named.push([start_ns, `phase ${name}`]);
  for (const { time_ns, action, name } of data.timeline.commands)
    if (action === 'snapshot' || action === 'trim') named.push([time_ns, name || action]);
  if (selection.range)
    named.push([selection.range.from, 'range start'], [selection.range.to, 'range end']);
  named.push([edges[edges.length - 1], 'end']);
  const stepNs = Math.min(1e6, (edges[edges.length - 1] - edges[0]) / 100);
  return [...new Map(named)]
    .filter(([time]) => edges.includes(time))
    .sort(([a], [b]) => a - b)
    .map(([time, name]) => [String(time), `${name} (${formatTime(time, stepNs)})`]);
}

/**
 * @param {Scene} scene
 * @param {number[]} times
 * @returns {Comparison}
 */
export function betweenPoints({ data, selection }, times) {
  const { stacks, profile, pick } = selection;
  const isMeasured = !profile.unmeasured.includes('growth_bytes') && !selection.problem;
  const heaps = times.map((time) =>
    liveHeapByStack(selection, time).map((bytes) => (isMeasured ? bytes : NaN)),
  );
  const bySite = heaps.map((heap) => {
    const sites = new Float64Array(stacks.names.length);
    heap.forEach((bytes, stack) => (sites[stacks.functions[stacks.sites[stack]]] += bytes));
    return sites;
  });
  const hasEnded = pick?.processes.length === 1 && pick.processes[0].end_ns < Math.max(...times);
  return {
    label: 'live heap',
    key: 'bytes',
    sides: heaps.map((heap) => sideOf(stacks, heap)),
    totals: heaps.map(sum),
    areEstimates: times.map(() => profile.estimated.includes('growth_bytes')),
    rows: changesBySite([stacks.names, stacks.names], bySite),
    verdict: '',
    hasChanged: (_, [base, now]) =>
      Math.abs(now - base) > SIGMAS * Math.sqrt(data.info.sample_bytes * (base + now)),
    notices: [
      ...(data.info.sample_bytes
        ? ['The heap is sampled, and a difference without a colour may be noise.']
        : []),
      ...(hasEnded ? ['After the process ended, its heap is shown as it left it.'] : []),
      ...pruningNotices(data.current),
    ],
  };
}
