// The tree of processes. Choosing one filters every view.
import { sum } from './columns.js';
import { el } from './dom.js';
import { endingOf, processTree } from './owners.js';
import { setState } from './state.js';
import { createTable } from './table.js';
import { card, metricColumn, presentMetrics } from './widgets.js';

const METRICS = ['allocs', 'bytes', 'peak_bytes', 'wait_ns'];
const FURTHER = ['lost_bytes', 'mapped_bytes', 'other_wait_ns', 'cpu_ns'];
const MAX_INDENT = 12;

/** @typedef {import('./types.js').Scene} Scene */
/** @typedef {{name: string, process: ReturnType<typeof processTree>[number]}} Row */

/**
 * @param {Scene} scene whose selection picks no process
 * @param {string} key
 */
function figureColumn(scene, key) {
  const { selection } = scene;
  const byOwner = selection.byOwner(key);
  return metricColumn(scene, key, (/** @type {Row} */ { process }) => {
    const values = process.images.map((image) => image.values[key] ?? NaN);
    if (process.unmeasured.includes(key) || (process.is_unrecorded && key !== 'cpu_ns')) return NaN;
    if (selection.hasAllEvents && !selection.range)
      return key === 'peak_bytes' ? Math.max(...values) : sum(values);
    return process.is_pooled || key === 'peak_bytes' ? NaN : byOwner[process.owner];
  });
}

/**
 * @param {boolean} isTree
 * @returns {import('./table.js').Column<Row>[]}
 */
function factColumns(isTree) {
  const indent = (/** @type {number} */ depth) =>
    isTree && depth ? `${'  '.repeat(Math.min(depth, MAX_INDENT) - 1)}└ ` : '';
  return [
    {
      key: 'name',
      title: 'command',
      value: ({ process }) => process.command,
      show: ({ process }) =>
        el('span', { class: 'branch' }, indent(process.depth), el('bdi', {}, process.label)),
    },
    {
      key: 'pid',
      title: 'pid',
      unit: 'count',
      value: ({ process }) => process.pid,
      show: ({ process }) => String(process.pid),
    },
    {
      key: 'ended',
      title: 'ended',
      value: ({ process }) => endingOf(process),
      show: ({ process }) => {
        const hasFailed = process.signal || process.exit_status > 0 || process.ended === 'killed';
        return el('span', { class: hasFailed ? 'more' : null }, endingOf(process));
      },
    },
    {
      key: 'start',
      title: 'began',
      unit: 'ns',
      value: ({ process }) => process.start_ns,
    },
    {
      key: 'duration',
      title: 'ran for',
      unit: 'ns',
      value: ({ process }) => process.end_ns - process.start_ns,
    },
  ];
}

/** @returns {import('./types.js').View} */
export function createProcessesView() {
  const table = createTable('Processes');
  const note = el('span', { class: 'note' });
  const children = el('input', {
    type: 'checkbox',
    onchange: (event) => setState({ children: event.target.checked ? '1' : '' }),
  });
  const toolbar = el(
    'div',
    { class: 'toolbar' },
    el('label', {}, children, 'With its children'),
    note,
  );
  const root = el('div', { class: 'tall' }, card('', toolbar, table.root));

  /** @param {Scene} scene */
  function update(scene) {
    const { data, state } = scene;
    const selection = scene.selection.pick ? scene.selection.with({ pick: null }) : scene.selection;
    const { from, to } = selection.range ?? { from: -Infinity, to: Infinity };
    const tree = processTree(data.current);
    const unlisted = data.info.process_count - tree.length;
    children.checked = Boolean(state.children);
    note.textContent = `Choose a process, and every view follows it.${unlisted > 0 ? ` ${unlisted} small ones are not listed.` : ''}`;
    table.update({
      rows: tree
        .filter(({ start_ns, end_ns }) => start_ns < to && end_ns > from)
        .map((process) => ({ name: String(process.id), process })),
      columns: [
        ...factColumns(!state.processSort),
        ...[...METRICS, ...presentMetrics(scene, FURTHER)].map((key) =>
          figureColumn({ ...scene, selection }, key),
        ),
      ],
      empty: 'No process ran in this range.',
      sort: state.processSort,
      onsort: (sort) => setState({ processSort: sort.endsWith('name') ? '' : sort }),
      chosen: state.process,
      onchoose: ({ name }) => setState({ process: name === state.process ? '' : name, thread: '' }),
    });
  }
  return { root, update };
}
