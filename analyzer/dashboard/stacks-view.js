// The flame graph, the hot-spot table, and one function's callers and callees.
import { button, el, fill } from './dom.js';
import { flameTree } from './flame-tree.js';
import { Flame, matchesSearch } from './flame.js';
import { format, percentOf } from './format.js';
import { setState } from './state.js';
import { createTable, fixedTable, nameColumn } from './table.js';
import {
  card,
  createFlameControls,
  createMetricPicker,
  fillNotices,
  formatMetric,
  frameColours,
  functionLink,
  metricColumn,
  pruningNotices,
  toggleFilter,
} from './widgets.js';

/** @typedef {import('./types.js').Scene} Scene */
/** @typedef {{name: string, self: number, total: number}} HotSpot */

/**
 * @param {Scene} scene
 * @returns {import('./table.js').TableContent<HotSpot>}
 */
function hotSpots(scene) {
  const { selection, state } = scene;
  const { key, base } = scene.metric(state.metric);
  const [self, total, weight] = [
    selection.bySite(key),
    selection.byFunction(key),
    selection.byFunction(base),
  ];
  const rows = selection.stacks.names
    .map((name, id) => ({ name, self: self[id], total: total[id] }))
    .filter(({ name }, id) => weight[id] && matchesSearch(name, state.search));
  const share = (/** @type {number} */ value) =>
    key === base && !scene.metric(key).is_signed ? percentOf(value, selection.total(key)) : null;
  return {
    rows,
    empty: 'No function has any of this metric here.',
    columns: [
      nameColumn('function'),
      {
        ...metricColumn(scene, key, (row) => row.self),
        key: 'self',
        title: 'as site',
        help: 'Its own events, and those of wrappers that it calls.',
        bar: (row) => share(row.self),
      },
      {
        ...metricColumn(scene, key, (row) => row.total),
        key: 'total',
        title: 'inclusive',
        help: 'With everything that it calls.',
        bar: (row) => share(row.total),
      },
    ],
    sort: state.functionSort || 'self',
    onsort: (functionSort) => setState({ functionSort }),
    chosen: state.function,
    onchoose: ({ name }) => setState({ function: name }, { replace: true }),
  };
}

/**
 * Of its outermost calls, so that the shares add up under recursion.
 * @param {import('./stacks.js').Stacks} stacks
 * @param {Float64Array} self
 * @param {string} name
 */
function neighbours(stacks, self, name) {
  const total = stacks.inclusive(self);
  /** @type {Record<'callers' | 'callees', Map<string, number>>} */
  const found = { callers: new Map(), callees: new Map() };
  /** @type {(map: Map<string, number>, named: number, valued: number) => void} */
  const add = (map, named, valued) => {
    if (total[valued])
      map.set(stacks.nameOf(named), (map.get(stacks.nameOf(named)) ?? 0) + total[valued]);
  };
  let whole = 0;
  for (const stack of stacks.outermost().filter((call) => stacks.nameOf(call) === name)) {
    whole += total[stack];
    if (stacks.parents[stack]) add(found.callers, stacks.parents[stack], stack);
    for (let child = stacks.firstChild[stack]; child; child = stacks.nextSibling[child])
      add(found.callees, child, child);
  }
  return { ...found, whole };
}

/** @param {Scene} scene */
function details(scene) {
  const { selection, state } = scene;
  const name = state.function;
  if (!name)
    return [el('p', { class: 'note' }, 'Choose a function to see its callers and callees.')];
  const { base, is_signed } = scene.metric(state.metric);
  const found = neighbours(selection.stacks, selection.byStack(base), name);
  const share = (/** @type {{value: number}} */ row) =>
    is_signed ? null : percentOf(row.value, found.whole);
  const tables = /** @type {const} */ (['callers', 'callees']).map((kind) =>
    fixedTable(kind, {
      rows: [...found[kind]].map(([other, value]) => ({ name: other, value })),
      sort: base,
      empty: `No ${kind}.`,
      columns: [
        { ...nameColumn(kind), show: (row) => functionLink(row.name) },
        { ...metricColumn(scene, base, (row) => row.value), bar: share },
      ],
    }),
  );
  return [
    el('code', { class: 'chosen' }, name),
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
    ...tables,
  ];
}

/** @returns {import('./types.js').View} */
export function createStacksView() {
  const picker = createMetricPicker();
  const controls = createFlameControls();
  const flame = new Flame('Flame graph');
  const table = createTable('Hot spots');
  const reset = button('Reset zoom', () => setState({ zoom: '' }));
  const notices = el('ul', { class: 'notices' });
  const detail = el('div', { class: 'details' });
  const root = el(
    'div',
    { class: 'split' },
    card(
      '',
      el('div', { class: 'toolbar' }, picker.menu, controls.parts, reset),
      picker.explanation,
      notices,
      flame.root,
    ),
    el('div', { class: 'side' }, card('', table.root), card('', detail)),
  );

  /** @param {Scene} scene */
  function update(scene) {
    const { selection, state } = scene;
    const { base, label } = scene.metric(scene.metric(state.metric).base);
    const self = selection.byStack(base).map((value) => (value > 0 ? value : 0));
    const tree = flameTree([{ stacks: selection.stacks, self }], Boolean(state.reverse));
    picker.update(scene);
    controls.update(scene);
    reset.disabled = !state.zoom;
    fillNotices(notices, pruningNotices(scene.data.current));
    flame.update({
      zoomed: tree.find(state.zoom),
      colour: frameColours(scene),
      describe: ({ width }) => [
        `${label}: ${formatMetric(scene, base, width)} (${format(percentOf(width, tree.width), 'percent')})`,
      ],
      onzoom: (frame) =>
        setState({ zoom: frame.address, function: frame.parent ? frame.name : '' }),
      search: state.search,
      chosen: state.function,
      empty: selection.measures(base)
        ? `No stack has any ${label} here.`
        : `This selection does not measure ${label}.`,
    });
    table.update(hotSpots(scene));
    fill(detail, details(scene));
  }
  return { root, update };
}
