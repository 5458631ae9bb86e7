// What was recorded, how good the data is, and what each metric means.
import { button, el, fill } from './dom.js';
import { capitalised, format } from './format.js';
import { setState } from './state.js';
import { fixedTable, nameColumn } from './table.js';
import {
  card,
  fillNotices,
  metricColumn,
  presentMetrics,
  pruningNotices,
  unfilteredNotices,
} from './widgets.js';

const METRICS = ['allocs', 'bytes', 'peak_bytes', 'acquisitions', 'wait_ns'];
const FURTHER = ['lost_bytes', 'mapped_bytes', 'other_wait_ns', 'cpu_ns'];

/** @typedef {import('./types.js').Scene} Scene */

/** @param {string[][]} entries terms and their descriptions */
function definitions(entries) {
  return el(
    'dl',
    {},
    entries.flatMap(([term, text]) => [el('dt', {}, term), el('dd', {}, text)]),
  );
}

/**
 * @template {import('./types.js').InfoRow} Row
 * @param {Scene} scene
 * @param {string} title
 * @param {Row[]} rows
 * @param {import('./table.js').Column<Row>[]} columns
 */
function splitCard(scene, title, rows, columns) {
  const whole = { ...scene, selection: scene.selection.with({ focus: [], exclude: [], hide: [] }) };
  const figures = [...METRICS, ...presentMetrics(scene, FURTHER)].map((key) =>
    metricColumn(whole, key, (/** @type {Row} */ row) => row.values[key] ?? null),
  );
  return (
    rows.length > 0 &&
    card(
      title,
      fixedTable(title, {
        rows,
        empty: '',
        columns: [
          ...columns,
          { key: 'duration', title: 'time', unit: 'ns', value: (row) => row.duration_ns },
          ...figures,
        ],
      }),
    )
  );
}

/** @param {import('./types.js').Info} info */
function customMetrics({ custom_metrics: rows }) {
  return (
    rows.length > 0 &&
    card(
      'Custom metrics',
      fixedTable('Custom metrics', {
        rows,
        empty: '',
        columns: [
          nameColumn('metric'),
          .../** @type {const} */ (['pid', 'least', 'most', 'last']).map((key) => ({
            key,
            title: key,
            unit: /** @type {const} */ ('count'),
            value: (/** @type {rows[0]} */ row) => row[key],
            show: (/** @type {rows[0]} */ row) => String(row[key] ?? '—'),
          })),
        ],
      }),
    )
  );
}

/** @returns {import('./types.js').View} */
export function createInfoView() {
  const root = el('div');

  /** @param {Scene} scene */
  function update(scene) {
    const { current, info, metrics, version } = scene.data;
    const notices = el('ul', { class: 'notices' });
    fillNotices(notices, [...current.limitations, ...pruningNotices(current)]);
    const scope = el('ul', { class: 'notices' });
    fillNotices(scope, unfilteredNotices(scene, 'All of this view is'));
    fill(
      root,
      scope,
      el(
        'div',
        { class: 'columns' },
        card(
          'Run',
          definitions([
            ['Command', current.command],
            ['Capture', current.name],
            ['Host', `${info.host}, ${info.cpus} CPUs`],
            ['Started', new Date(info.start_unix_ms).toLocaleString()],
            ['Duration', format(current.duration_ns, 'ns')],
            ['Threads', format(info.threads, 'count')],
            ['Filter', current.selection || 'none'],
            ['heaplock', version],
          ]),
        ),
        card(
          'Data quality',
          definitions([
            ['Events', current.complete ? 'Complete: none was lost' : 'Incomplete: some were lost'],
            [
              'Counts',
              info.sample_bytes
                ? `Estimates (~), sampled every ${format(info.sample_bytes, 'bytes')}`
                : `Exact${current.estimated.length ? '; times marked ~ are estimates' : ''}`,
            ],
            [
              'Stacks',
              current.pruning
                ? 'Pruned: exact except where marked ≥, ≤ or ≈'
                : 'All are on this page',
            ],
            [
              'Recorded',
              `${format(info.recorded_ns, 'ns')} of ${format(current.duration_ns, 'ns')}`,
            ],
          ]),
          notices,
        ),
      ),
      splitCard(scene, 'Phases', info.phases, [nameColumn('phase')]),
      splitCard(scene, 'Segments', info.segments, [
        {
          ...nameColumn('segment'),
          show: ({ name }) =>
            button(name, () => setState({ view: 'overview', segment: name }), { class: 'link' }),
        },
        { key: 'runs', title: 'runs', unit: 'count', value: (row) => row.runs ?? 0 },
      ]),
      customMetrics(info),
      card(
        'What the metrics mean',
        definitions(metrics.map(({ label, help }) => [capitalised(label), help])),
      ),
    );
  }
  return { root, update };
}
