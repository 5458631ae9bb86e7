// One function's callers, callees and source lines.
import { allRows, column } from './columns.js';
import { button, el } from './dom.js';
import { percentOf } from './format.js';
import { fixedTable, nameColumn } from './table.js';
import { formatMetric, functionLink, metricColumn, toggleFilter } from './widgets.js';

/** @typedef {import('./types.js').Scene} Scene */
/** @typedef {{caller: string, callee: string, value: number, place: string}} Call */

/**
 * @template Row
 * @param {Scene} scene
 * @param {string} key
 * @param {(row: Row) => number} value
 * @param {boolean} isReported the analyzer gave the figure, so pruning has not touched it
 * @returns {import('./table.js').Column<Row>}
 */
export function inclusiveColumn(scene, key, value, isReported) {
  return {
    ...metricColumn(scene, key, value),
    show: (row) => formatMetric(scene, key, value(row), !isReported),
  };
}

/**
 * Each function's outermost calls, as `site` counts them.
 * @param {Scene} scene
 * @param {string} key
 * @returns {Call[]}
 */
function calls({ selection }, key) {
  const { stacks, profile } = selection;
  if (profile.pruning && selection.isWhole) {
    const { columns } = profile.pruning.calls;
    const [caller, callee, value] = ['caller', 'callee', key].map((name) => column(columns, name));
    return allRows(profile.pruning.calls).map((row) => ({
      caller: stacks.names[caller(row)],
      callee: stacks.names[callee(row)],
      value: value(row),
      place: '',
    }));
  }
  const total = stacks.inclusive(selection.byStack(key));
  return stacks.outermost().map((stack) => ({
    caller: stacks.nameOf(stacks.callers[stack]),
    callee: stacks.nameOf(stack),
    value: total[stack],
    place: stacks.placeOf(stacks.callers[stack]),
  }));
}

/**
 * @param {Scene} scene
 * @param {'callers' | 'callees'} kind
 * @param {Call[]} all
 */
function neighbourTable(scene, kind, all) {
  const { selection, state } = scene;
  const { base, label } = scene.metric(scene.metric(state.metric).base);
  /** @type {Map<string, {name: string, value: number, largest: Call}>} */
  const found = new Map();
  for (const call of all) {
    const [own, name] =
      kind === 'callers' ? [call.callee, call.caller] : [call.caller, call.callee];
    if (own !== state.function || !call.value || name === selection.stacks.names[0]) continue;
    const { value, largest } = found.get(name) ?? { value: 0, largest: call };
    const isLargest = Math.abs(call.value) > Math.abs(largest.value);
    found.set(name, { name, value: value + call.value, largest: isLargest ? call : largest });
  }
  const whole = Math.max(
    Math.abs(selection.byFunction(base)[selection.stacks.idOf(state.function)]),
    ...[...found.values()].map(({ value }) => Math.abs(value)),
  );
  return fixedTable(kind, {
    rows: [...found.values()],
    sort: base,
    empty: `No ${kind} with any ${label}.`,
    columns: [
      { ...nameColumn(kind), show: (row) => functionLink(scene, row.name, state.metric) },
      { key: 'place', title: 'called at', value: (row) => row.largest.place },
      {
        ...inclusiveColumn(scene, base, (row) => row.value, selection.isWhole),
        bar: (row) => percentOf(row.value, whole),
      },
    ],
  });
}

/**
 * Each event counts once on each of the function's lines that its stack passes through.
 * @param {Scene} scene
 * @param {string} key
 * @returns {Map<import('./types.js').Source, Map<number, number>>}
 */
function lineValues({ selection, state }, key) {
  const { stacks } = selection;
  const total = stacks.inclusive(selection.byStack(key));
  const id = stacks.idOf(state.function);
  const found = new Map();
  stacks.functions.forEach((each, stack) => {
    if (each !== id || !total[stack]) return;
    const { source, line } = stacks.lineOf(stack);
    for (let outer = stacks.parents[stack]; outer; outer = stacks.parents[outer])
      if (stacks.functions[outer] === id && stacks.lineOf(outer).line === line) return;
    if (!source || !line) return;
    const lines = found.get(source) ?? new Map();
    found.set(source, lines.set(line, total[stack] + (lines.get(line) ?? 0)));
  });
  return found;
}

/**
 * @param {Scene} scene
 * @param {import('./types.js').Source} source
 * @param {Map<number, number>} values
 */
function listing(scene, { path, problem, text }, values) {
  const { base } = scene.metric(scene.state.metric);
  const near = [...values.keys()].flatMap((line) => [-2, -1, 0, 1, 2].map((step) => line + step));
  const rows = [...new Set(near)]
    .filter((line) => values.has(line) || text?.[line])
    .sort((a, b) => a - b)
    .map((line) => ({ name: text?.[line] ?? '', line, value: values.get(line) ?? 0 }));
  const most = Math.max(...[...values.values()].map(Math.abs));
  const indent = Math.min(...rows.map(({ name }) => (name.trim() ? name.search(/\S/) : Infinity)));
  const figure = inclusiveColumn(scene, base, (/** @type {rows[0]} */ row) => row.value, false);
  const remark = problem ? ` ${problem}.` : !text && ': export with --source to include its text.';
  return [
    el('p', { class: 'note path' }, el('code', {}, path), remark),
    fixedTable(`Lines of ${path}`, {
      rows,
      empty: '',
      columns: [
        {
          ...figure,
          show: (row) => (row.value && figure.show?.(row)) || '',
          bar: (row) => percentOf(row.value, most),
        },
        {
          key: 'line',
          title: 'line',
          unit: 'count',
          value: (row) => row.line,
          show: (row) => String(row.line),
        },
        { key: 'source', title: text ? 'source' : '', value: (row) => row.name.slice(indent) },
      ],
    }),
  ];
}

/** @param {Scene} scene */
export function functionDetails(scene) {
  const name = scene.state.function;
  if (!name) return [el('p', { class: 'note' }, 'Choose a function to see its callers and lines.')];
  const { base } = scene.metric(scene.state.metric);
  const all = calls(scene, base);
  return [
    el('code', { class: 'chosen', title: name }, scene.selection.stacks.labelOf(name)),
    el(
      'div',
      { class: 'toolbar' },
      button('Focus', () => toggleFilter('focus', name), {
        title: 'Keep only the stacks through it',
      }),
      button('Exclude', () => toggleFilter('exclude', name), {
        title: 'Drop the stacks through it',
      }),
      button('Hide', () => toggleFilter('hide', name), { title: 'Charge it to its caller' }),
    ),
    neighbourTable(scene, 'callers', all),
    ...[...lineValues(scene, base)].flatMap(([source, values]) => listing(scene, source, values)),
    neighbourTable(scene, 'callees', all),
  ];
}
