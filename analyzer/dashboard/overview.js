// Headline figures, signals, charts over time, and the top sites.
import { Charts } from './charts.js';
import { el, fill } from './dom.js';
import { capitalised, format, percentOf } from './format.js';
import { setState } from './state.js';
import { fixedTable, nameColumn } from './table.js';
import { card, fillNotices, formatMetric, functionLink, metricColumn } from './widgets.js';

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
const TOP_SITES = 5;

/** @typedef {import('./types.js').Scene} Scene */

/**
 * @param {Scene} scene
 * @param {string} key
 */
function headline(scene, key) {
  const { label, help } = scene.metric(key);
  const value = scene.selection.total(key);
  const scope = key === 'peak_bytes' && scene.data.info.peak_scope ? ', one process' : '';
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

/** @param {import('./types.js').Signal} signal */
function signalItem({ id, label, confidence, summary, action, sites }) {
  return el(
    'div',
    { class: `signal ${label}` },
    el('h3', {}, id, el('small', {}, `${label}, ${confidence} confidence`)),
    el('p', {}, `${capitalised(summary)}. ${action}`),
    el(
      'p',
      {},
      sites.map(({ name, share_pct }) =>
        el('span', { class: 'site' }, functionLink(name), format(share_pct, 'percent')),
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
      empty: 'None in this selection.',
      columns: [
        { ...nameColumn('site'), show: ({ name }) => functionLink(name) },
        metricColumn(scene, key, ({ value }) => value),
        { key: 'share', title: 'share', unit: 'percent', value: share, bar: share },
      ],
    }),
  );
}

/**
 * Figures are summed from whole slices of time, so a range is moved to their edges.
 * @param {import('./selection.js').Range | null} range
 * @param {number[]} edges
 */
function selectRange(range, edges) {
  if (!range) return setState({ from: '', to: '' });
  const nearest = (/** @type {number} */ time) =>
    edges.reduce(
      (best, edge, i) => (Math.abs(edge - time) < Math.abs(edges[best] - time) ? i : best),
      0,
    );
  const first = Math.min(nearest(range.from), edges.length - 2);
  setState({
    from: String(edges[first]),
    to: String(edges[Math.max(nearest(range.to), first + 1)]),
  });
}

/** @returns {import('./types.js').View} */
export function createOverview() {
  /** @type {number[]} */
  let edges = [];
  const headlines = el('div', { class: 'headlines' });
  const scopes = el('p', { class: 'note' });
  const memory = el('p', { class: 'note', 'data-key': 'memory' });
  const limitations = el('ul', { class: 'notices' });
  const signals = el('div');
  const sites = el('div', { class: 'columns' });
  const charts = new Charts((range) => selectRange(range, edges));
  const hint = el(
    'p',
    { class: 'note' },
    'Drag across the charts to select a range; every view follows it. Click to clear.',
  );
  const root = el(
    'div',
    {},
    headlines,
    scopes,
    memory,
    card('Signals', limitations, signals),
    card('Over time', charts.root, hint),
    sites,
  );

  /** @param {Scene} scene */
  function update(scene) {
    const { data, selection, state } = scene;
    edges = data.current.edges_ns;
    fill(
      headlines,
      HEADLINES.map((key) => headline(scene, key)),
    );
    const { sum_scope, peak_scope } = data.info;
    scopes.hidden = !sum_scope;
    fill(scopes, `Figures and charts are summed${sum_scope}, but the peak is${peak_scope}.`);
    memory.hidden = !data.info.memory.length;
    fill(memory, `Over the whole run, ${data.info.memory.join('; ').replace(':;', ':')}.`);
    fillNotices(limitations, [...data.current.limitations, ...data.evaluation.limitations]);
    fill(
      signals,
      data.evaluation.signals.length
        ? data.evaluation.signals.map(signalItem)
        : el('p', { class: 'note' }, 'No rule raised a signal.'),
    );
    const times = data.timeline.edges_ns;
    const all = { from: times[0], to: times[times.length - 1] };
    charts.update({
      timeline: data.timeline,
      selected: selection.range,
      visible: (state.magnify && selection.range) || all,
    });
    const worthShowing = ['lost_bytes', 'mapped_resident_bytes'].filter((key) =>
      selection.total(key),
    );
    fill(
      sites,
      ['bytes', 'wait_ns', ...worthShowing].map((key) => topSites(scene, key)),
    );
  }
  return { root, update };
}
