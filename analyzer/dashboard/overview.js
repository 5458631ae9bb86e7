// Deadlocks, the accounts of memory and thread time, headline figures, signals and top sites.
import { Charts } from './charts.js';
import { deadlockCards } from './deadlocks.js';
import { el, fill } from './dom.js';
import { capitalised, format, percentOf } from './format.js';
import { plotOf } from './series.js';
import { spansOf } from './spans.js';
import { setState } from './state.js';
import { fixedTable, nameColumn } from './table.js';
import { threadTimePlot } from './thread-time.js';
import {
  card,
  fillNotices,
  formatMetric,
  functionLink,
  metricColumn,
  placeColumn,
  presentMetrics,
  unfilteredNotices,
} from './widgets.js';

const HEADLINES = [
  'allocs',
  'bytes',
  'peak_bytes',
  'leaked_bytes',
  'acquisitions',
  'contended',
  'wait_ns',
  'wait_p95_ns',
];
/** These are shown for a capture that has any. */
const FURTHER = ['lost_bytes', 'mapped_resident_bytes', 'other_wait_ns', 'cpu_ns', 'blocked_ns'];
const RATES = ['heap_bytes', 'bytes_per_s', 'cpu_pct', 'wait_ns'];
const TOP_SITES = 5;

/** @typedef {import('./types.js').Scene} Scene */

/** @param {Scene} scene */
function isOfSeveral({ data, selection }) {
  return (selection.pick?.processes.length ?? data.info.process_count) > 1;
}

/**
 * @param {Scene} scene
 * @param {string} key
 */
function headline(scene, key) {
  const { label, help } = scene.metric(key);
  const value = scene.selection.total(key);
  const scope = key === 'peak_bytes' && isOfSeveral(scene) ? ', one process' : '';
  return el(
    'button',
    {
      class: 'headline',
      title: help,
      'data-key': key,
      'data-value': value,
      onclick: () => setState({ view: 'stacks', metric: key }),
    },
    el('span', {}, capitalised(label) + scope),
    el('strong', {}, formatMetric(scene, key, value)),
  );
}

/**
 * @param {Scene} scene
 * @param {import('./types.js').Signal} signal
 */
function signalItem(scene, { id, label, confidence, summary, action, sites }) {
  return el(
    'div',
    { class: `signal ${label}` },
    el('h3', {}, id, el('small', {}, `${label}, ${confidence} confidence`)),
    el('p', {}, `${capitalised(summary)}. ${action}`),
    el(
      'p',
      {},
      sites.map(({ name, metric, share_pct }) =>
        el(
          'span',
          { class: 'site' },
          functionLink(scene, name, metric),
          format(share_pct, 'percent'),
        ),
      ),
    ),
  );
}

/**
 * @param {Scene} scene
 * @param {string} key
 */
function topSites(scene, key) {
  const { selection } = scene;
  const values = selection.bySite(key);
  const rows = selection.stacks.names
    .map((name, id) => ({ name, value: values[id] }))
    .filter(({ value }) => value > 0)
    .sort((a, b) => b.value - a.value)
    .slice(0, TOP_SITES);
  /** @param {{value: number}} row */
  const share = ({ value }) => percentOf(value, selection.total(key));
  const title = `Top sites by ${scene.metric(key).label}`;
  return card(
    title,
    fixedTable(title, {
      rows,
      empty: selection.measures(key)
        ? 'None in this selection.'
        : 'Not measured in this selection.',
      columns: [
        { ...nameColumn('site'), show: ({ name }) => functionLink(scene, name, key) },
        placeColumn(selection.places(key)),
        metricColumn(scene, key, ({ value }) => value),
        { key: 'share', title: 'share', unit: 'percent', value: share, bar: share },
      ],
    }),
  );
}

/** @param {Scene} scene */
function signalsCard(scene) {
  const { data, selection } = scene;
  const notices = el('ul', { class: 'notices' });
  const isPicked = (/** @type {number} */ pid) =>
    !pid || !selection.pick || selection.pick.processes.some((process) => process.pid === pid);
  const signals = data.evaluation.signals.filter(({ pid }) => isPicked(pid));
  fillNotices(notices, [
    ...unfilteredNotices(scene, 'Signals are'),
    ...data.evaluation.limitations.filter((text) => !data.current.limitations.includes(text)),
  ]);
  return card(
    'Signals',
    notices,
    signals.length
      ? signals.map((signal) => signalItem(scene, signal))
      : el('p', { class: 'note' }, 'No rule raised a signal.'),
  );
}

/** @param {Scene} scene */
function accountRemarks(scene) {
  const { info, current } = scene.data;
  return [
    info.memory.length && !scene.selection.pick
      ? `Over the whole run, ${info.memory.join('; ').replace(':;', ':')}.`
      : '',
    isOfSeveral(scene) ? 'Processes are summed, but for the peak.' : '',
    info.has_all_events ? '' : `Waits that ${current.selection} leaves out count as unseen.`,
  ].join(' ');
}

/** @returns {import('./types.js').View} */
export function createOverview() {
  const deadlocks = el('div', { class: 'deadlocks' });
  const headlines = el('div', { class: 'headlines' });
  const remarks = el('p', { class: 'note', 'data-key': 'memory' });
  const limitations = el('ul', { class: 'notices' });
  const signals = el('div');
  const sites = el('div', { class: 'columns' });
  const [accounts, rates] = [new Charts(), new Charts()];
  const hint = el(
    'small',
    {},
    'Drag to select a range, and click to clear it. A part’s name leads to its stacks.',
  );
  const root = el(
    'div',
    {},
    deadlocks,
    card('', el('h2', {}, 'Memory and thread time ', hint), accounts.root, remarks),
    limitations,
    headlines,
    sites,
    signals,
    card('Over time', rates.root),
  );

  /** @param {Scene} scene */
  function update(scene) {
    const { data, selection, state } = scene;
    const edges = data.current.edges_ns;
    const all = { from: edges[0], to: edges[edges.length - 1] };
    const further = presentMetrics(scene, FURTHER);
    const content = {
      timeline: {
        ...data.timeline,
        phases: spansOf(data, 'phases', selection.pick?.processes),
        pauses: spansOf(data, 'pauses', selection.pick?.processes),
      },
      edges,
      selected: selection.range,
      visible: (state.magnify && selection.range) || all,
    };
    fill(deadlocks, deadlockCards(scene));
    accounts.update({
      ...content,
      hasLanes: true,
      plots: [plotOf(scene, 'rss_bytes'), threadTimePlot(scene)],
    });
    fill(remarks, accountRemarks(scene));
    fillNotices(limitations, data.current.limitations);
    fill(
      headlines,
      [...HEADLINES, ...further].map((key) => headline(scene, key)),
    );
    fill(
      sites,
      ['bytes', 'wait_ns', ...further].map((key) => topSites(scene, key)),
    );
    fill(signals, signalsCard(scene));
    rates.update({ ...content, hasLanes: false, plots: RATES.map((key) => plotOf(scene, key)) });
  }
  return { root, update };
}
