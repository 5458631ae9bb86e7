// The flame graph, the hot-spot table, and one function's callers and callees.
import { button, el, fill } from './dom.js';
import { flameTree, sideOf } from './flame-tree.js';
import { Flame, searchFor } from './flame.js';
import { format, percentOf } from './format.js';
import { functionDetails, inclusiveColumn } from './function-details.js';
import { setState } from './state.js';
import { createTable } from './table.js';
import {
  card,
  changeColour,
  createFlameControls,
  createMetricPicker,
  fillNotices,
  formatMetric,
  frameColours,
  labelColumn,
  metricColumn,
  placeColumn,
  pruningNotices,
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
  const labelOf = (/** @type {string} */ name) => selection.stacks.labelOf(name);
  const matches = searchFor(state.search, labelOf);
  const rows = selection.stacks.names
    .map((name, id) => ({ name, self: self[id], total: total[id] }))
    .filter(({ name }, id) => (weight[id] || self[id]) && matches(name));
  // What shrank may leave a total of next to nothing, or of the other sign.
  const whole = scene.metric(key).is_signed
    ? rows.reduce((most, row) => Math.max(most, Math.abs(row.self), Math.abs(row.total)), 0)
    : selection.total(key);
  const share = (/** @type {number} */ value) => (key === base ? percentOf(value, whole) : null);
  return {
    rows,
    empty: 'No function has any of this metric here.',
    columns: [
      labelColumn('function', labelOf),
      placeColumn(selection.places(key)),
      {
        ...metricColumn(scene, key, (row) => row.self),
        key: 'self',
        title: 'as site',
        help: 'Its own events, and those of wrappers that it calls.',
        bar: (row) => share(row.self),
      },
      {
        ...inclusiveColumn(scene, key, (row) => row.total, selection.isWhole),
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
 * @param {Scene} scene
 * @param {import('./flame-tree.js').Frame} frame
 */
function describe(scene, frame) {
  const { base, label, is_signed: isSigned } = scene.metric(scene.metric(scene.state.metric).base);
  const text = (/** @type {number} */ value) => formatMetric(scene, base, value);
  const [shrunk, grown] = frame.values;
  const share = format(percentOf(frame.width, frame.lineage[0].width), 'percent');
  return [
    frame.parent ? scene.selection.stacks.placeOf(frame.largest.stack) : '',
    isSigned
      ? `${label}: ${text(grown - shrunk)}${grown && shrunk ? ` (${text(grown)}, ${text(-shrunk)})` : ''}`
      : `${label}: ${text(frame.width)} (${share})`,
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
    const { base, label, is_signed: isSigned } = scene.metric(scene.metric(state.metric).base);
    const sides = (isSigned ? [-1, 1] : [1]).map((sign) =>
      sideOf(selection.stacks, selection.byStack(base), sign),
    );
    const tree = flameTree(sides, Boolean(state.reverse));
    picker.update(scene);
    controls.update(scene);
    reset.disabled = !state.zoom;
    fillNotices(notices, pruningNotices(scene.data.current));
    flame.update({
      zoomed: tree.find(state.zoom),
      labelOf: (name) => selection.stacks.labelOf(name),
      colour: isSigned ? changeColour : frameColours(scene),
      describe: (frame) => describe(scene, frame),
      onzoom: (frame) =>
        setState({ zoom: frame.address, function: frame.parent ? frame.name : '' }),
      search: state.search,
      chosen: state.function,
      empty: selection.measures(base)
        ? `No stack has any ${label} here.`
        : `This selection does not measure ${label}.`,
    });
    table.update(hotSpots(scene));
    fill(detail, functionDetails(scene));
  }
  return { root, update };
}
