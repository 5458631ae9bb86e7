// A differential flame graph and table: against a baseline, or between two points of this run.
import { againstBaseline, betweenPoints, comparablePoints } from './comparison.js';
import { button, el, fill, setOptions, themeValue } from './dom.js';
import { flameTree } from './flame-tree.js';
import { Flame, searchFor } from './flame.js';
import { format, formatChange, percentOf } from './format.js';
import { setState } from './state.js';
import { createTable } from './table.js';
import {
  card,
  changeColour,
  createFlameControls,
  createMetricPicker,
  fillNotices,
  labelColumn,
} from './widgets.js';

/** @typedef {import('./types.js').Scene} Scene */
/** @typedef {import('./comparison.js').Row} Row */

/**
 * @param {import('./format.js').Unit} unit
 * @param {boolean[]} areEstimates
 */
function createWording(unit, areEstimates) {
  /** @type {(text: string, isEstimate: boolean) => string} */
  const marked = (text, isEstimate) => (isEstimate && text !== '—' ? `~${text}` : text);
  /** @type {(value: number, side: number) => string} */
  const figure = (value, side) => marked(format(value, unit), areEstimates[side]);
  /** @type {(amount: number) => string} */
  const change = (amount) => marked(formatChange(amount, unit), areEstimates.includes(true));
  /** @type {(values: number[]) => string} */
  const both = ([base, now]) => {
    const percent =
      base > 0 && now - base ? `, ${formatChange(percentOf(now - base, base), 'percent')}` : '';
    return `${figure(base, 0)} → ${figure(now, 1)} (${change(now - base)}${percent})`;
  };
  return { figure, change, both };
}

/**
 * @param {import('./comparison.js').Comparison} comparison
 * @param {import('./format.js').Unit} unit
 * @returns {import('./table.js').Column<Row>[]}
 */
function changeColumns({ areEstimates, hasChanged, verdict }, unit) {
  const { figure, change } = createWording(unit, areEstimates);
  const tone = (/** @type {Row} */ { name, base, now }) =>
    hasChanged(name, [base, now]) && (now > base ? 'more' : 'less');
  return [
    {
      key: 'base',
      title: 'before',
      unit,
      value: (row) => row.base,
      show: (row) => figure(row.base, 0),
    },
    {
      key: 'now',
      title: 'after',
      unit,
      value: (row) => row.now,
      show: (row) => figure(row.now, 1),
    },
    {
      key: 'change',
      title: 'change',
      unit,
      value: (row) => row.now - row.base,
      show: (row) => el('span', { class: tone(row) }, change(row.now - row.base)),
    },
    ...(verdict
      ? [{ key: 'verdict', title: 'verdict', value: (/** @type {Row} */ row) => row.verdict }]
      : []),
  ];
}

/** @returns {import('./types.js').View} */
export function createCompareView() {
  const picker = createMetricPicker();
  const controls = createFlameControls();
  const [mode, first, second] = /** @type {const} */ (['compare', 'first', 'second']).map((key) =>
    el('select', {
      'aria-label': key === 'compare' ? 'Compare' : `The ${key} point`,
      onchange: (event) => setState({ [key]: event.target.value }),
    }),
  );
  const reset = button('Reset zoom', () => setState({ diffZoom: '' }));
  const verdict = el('p', { 'data-key': 'verdict' });
  const summary = el('p', { class: 'subject', 'data-key': 'total' });
  const heading = el('h2');
  const notices = el('ul', { class: 'notices' });
  const flame = new Flame('Differential flame graph');
  const table = createTable('Changes');
  const root = el(
    'div',
    { class: 'split even' },
    card(
      '',
      el('div', { class: 'toolbar' }, mode, first, second, picker.menu, controls.parts, reset),
      verdict,
      summary,
      el(
        'p',
        { class: 'note' },
        'Red grew, blue shrank, and grey may not have changed. Widths add both sides.',
      ),
      notices,
      flame.root,
    ),
    el('div', { class: 'side' }, card('', heading, table.root)),
  );

  /** @param {Scene} scene */
  function chooseSides(scene) {
    const { data, state, selection } = scene;
    const baseline = state.compare === 'points' ? null : data.baseline;
    /** @type {[string, string][]} */
    const modes = [['points', 'Live heap at two points']];
    if (data.baseline) modes.unshift(['', `Against ${data.baseline.name}`]);
    setOptions(mode, modes, baseline ? '' : 'points');
    picker.update(scene);
    picker.menu.hidden = !baseline;
    first.hidden = second.hidden = Boolean(baseline);
    fill(verdict, baseline && `Whole runs: ${data.diff?.sentence}`);
    if (baseline) return againstBaseline(scene, baseline);
    const options = comparablePoints(scene);
    /** @type {(...times: (string | number | undefined)[]) => string | undefined} */
    const known = (...times) =>
      times.map(String).find((time) => options.some(([value]) => value === time));
    setOptions(first, options, known(state.first, selection.range?.from) ?? options[0][0]);
    setOptions(
      second,
      options,
      known(state.second, selection.range?.to) ?? options[options.length - 1][0],
    );
    return betweenPoints(scene, [Number(first.value), Number(second.value)]);
  }

  /** @param {Scene} scene */
  function update(scene) {
    const { state } = scene;
    const comparison = chooseSides(scene);
    const { sides, key, label, totals, areEstimates, hasChanged } = comparison;
    const { unit, base } = scene.metric(key);
    /** @type {(name: string) => string} */
    const labelOf = (name) => sides[Number(sides[1].stacks.idOf(name) >= 0)].stacks.labelOf(name);
    const matches = searchFor(state.search, labelOf);
    controls.update(scene);
    reset.disabled = !state.diffZoom;
    fillNotices(notices, comparison.notices);
    summary.dataset.values = String(totals);
    summary.textContent = `Total ${label}: ${createWording(unit, areEstimates).both(totals)} ${comparison.verdict}`;
    heading.textContent = comparison.verdict
      ? 'Functions that changed, with all that they call; causes first'
      : 'Sites that differ';
    flame.update({
      zoomed: flameTree(sides, Boolean(state.reverse)).find(state.diffZoom),
      labelOf,
      colour: (frame) =>
        hasChanged(frame.name, frame.values) ? changeColour(frame) : themeValue('flame-grey'),
      describe: ({ values, parent, largest }) => [
        parent ? sides[largest.side].stacks.placeOf(largest.stack) : '',
        createWording(scene.metric(base).unit, areEstimates).both(values),
      ],
      onzoom: (frame) => setState({ diffZoom: frame.address }),
      search: state.search,
      chosen: state.function,
      empty: `Neither side has any ${label}.`,
    });
    table.update({
      rows: comparison.rows.filter(({ name }) => matches(name)),
      empty: comparison.verdict ? 'None is past the threshold.' : 'None.',
      columns: [
        labelColumn(comparison.verdict ? 'function' : 'site', labelOf),
        ...changeColumns(comparison, unit),
      ],
      sort: state.changeSort,
      onsort: (changeSort) => setState({ changeSort }),
      chosen: state.function,
      onchoose: ({ name }) => setState({ function: name }, { replace: true }),
    });
  }
  return { root, update };
}
