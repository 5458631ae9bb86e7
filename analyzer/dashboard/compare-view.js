// A differential flame graph and table: against a baseline, or between two points of this run.
import { button, el, setOptions, themeValue } from './dom.js';
import { flameTree } from './flame-tree.js';
import { Flame, matchesSearch } from './flame.js';
import { format, formatChange, formatTime, percentOf } from './format.js';
import { Selection } from './selection.js';
import { setState } from './state.js';
import { createTable, nameColumn } from './table.js';
import {
  card,
  createFlameControls,
  createMetricPicker,
  fillNotices,
  pruningNotices,
} from './widgets.js';

/** @typedef {import('./types.js').Scene} Scene */
/** @typedef {{name: string, base: number, now: number}} Change */

/**
 * @param {Scene} scene
 * @returns {[string, string][]} times and their labels, in order
 */
function points({ data, selection }) {
  const edges = data.current.edges_ns;
  /** @type {[number, string][]} */
  const named = [[edges[0], 'start']];
  for (const { start_ns, name } of data.timeline.phases) named.push([start_ns, `phase ${name}`]);
  for (const { time_ns, action, name } of data.timeline.commands)
    if (action === 'snapshot' || action === 'trim') named.push([time_ns, name || action]);
  if (selection.range)
    named.push([selection.range.from, 'range start'], [selection.range.to, 'range end']);
  named.push([edges[edges.length - 1], 'end']);
  return [...new Map(named)]
    .sort(([a], [b]) => a - b)
    .map(([time, name]) => [String(time), `${name} (${formatTime(time)})`]);
}

/**
 * @param {Selection[]} sides
 * @param {string} key
 * @returns {Change[]}
 */
function changesBySite(sides, key) {
  /** @type {Map<string, Change>} */
  const byName = new Map();
  const absent = sides.map((side) => (side.measures(key) ? 0 : NaN));
  sides.forEach((side, index) =>
    side.bySite(key).forEach((value, id) => {
      const name = side.stacks.names[id];
      const change = byName.get(name) ?? { name, base: absent[0], now: absent[1] };
      change[index ? 'now' : 'base'] = value;
      byName.set(name, change);
    }),
  );
  return [...byName.values()]
    .filter(({ base, now }) => (base || now) && base !== now)
    .sort((a, b) => Math.abs(b.now - b.base) - Math.abs(a.now - a.base));
}

/** @param {import('./flame-tree.js').Frame} frame */
function changeColour({ values: [base, now] }) {
  const strength = Math.sqrt(Math.abs(now - base) / Math.max(base, now));
  const colour = themeValue(now > base ? 'flame-more' : 'flame-less');
  return `color-mix(in srgb, ${colour} ${Math.round(100 * strength)}%, ${themeValue('flame-grey')})`;
}

/**
 * @param {number} base
 * @param {number} now
 * @param {import('./format.js').Unit} unit
 */
function describeChange(base, now, unit) {
  const percent =
    base && now !== base ? `, ${formatChange(percentOf(now - base, base), 'percent')}` : '';
  return `${format(base, unit)} → ${format(now, unit)} (${formatChange(now - base, unit)}${percent})`;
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
  const summary = el('p', { class: 'subject' });
  const notices = el('ul', { class: 'notices' });
  const flame = new Flame('Differential flame graph');
  const table = createTable('Changes');
  const root = el(
    'div',
    { class: 'split' },
    card(
      '',
      el('div', { class: 'toolbar' }, mode, first, second, picker.menu, controls.parts, reset),
      summary,
      el(
        'p',
        { class: 'note' },
        'Red grew and blue shrank. Widths add both sides, so what has gone still shows.',
      ),
      notices,
      flame.root,
    ),
    el('div', { class: 'side' }, card('Sites that changed', table.root)),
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
    if (baseline) {
      const partial = selection.range
        ? ['The selected range is compared with the whole baseline.']
        : [];
      fillNotices(notices, [
        ...partial,
        ...baseline.limitations.map((text) => `Baseline: ${text}`),
        ...pruningNotices(baseline),
        ...pruningNotices(data.current),
      ]);
      return {
        sides: [new Selection(data.metrics, baseline, null, state), selection],
        ...scene.metric(state.metric),
      };
    }
    const options = points(scene);
    const known = (/** @type {string} */ time) => options.find(([value]) => value === time)?.[0];
    setOptions(first, options, known(state.first) ?? known(state.from) ?? options[0][0]);
    setOptions(
      second,
      options,
      known(state.second) ?? known(state.to) ?? options[options.length - 1][0],
    );
    fillNotices(notices, pruningNotices(data.current));
    const sides = [first, second].map(
      ({ value }) =>
        new Selection(data.metrics, data.current, { from: -1, to: Number(value) }, state),
    );
    return { sides, ...scene.metric('growth_bytes'), label: 'live heap' };
  }

  /** @param {Scene} scene */
  function update(scene) {
    const { state } = scene;
    const { sides, key, base, label, unit } = chooseSides(scene);
    const tree = flameTree(
      sides.map((side) => ({
        stacks: side.stacks,
        self: side.byStack(base).map((value) => (value > 0 ? value : 0)),
      })),
      Boolean(state.reverse),
    );
    controls.update(scene);
    reset.disabled = !state.diffZoom;
    summary.textContent = `Total ${label}: ${describeChange(sides[0].total(key), sides[1].total(key), unit)}`;
    flame.update({
      zoomed: tree.find(state.diffZoom),
      colour: changeColour,
      describe: ({ values }) => [describeChange(values[0], values[1], scene.metric(base).unit)],
      onzoom: (frame) => setState({ diffZoom: frame.address }),
      search: state.search,
      chosen: state.function,
      empty: `Neither side has any ${label}.`,
    });
    table.update({
      rows: changesBySite(sides, key).filter(({ name }) => matchesSearch(name, state.search)),
      empty: 'No site changed.',
      columns: [
        nameColumn('site'),
        { key: 'base', title: 'before', unit, value: (row) => row.base },
        { key: 'now', title: 'after', unit, value: (row) => row.now },
        {
          key: 'change',
          title: 'change',
          unit,
          value: (row) => row.now - row.base,
          show: ({ base: before, now }) =>
            el('span', { class: now > before ? 'more' : 'less' }, formatChange(now - before, unit)),
        },
      ],
      sort: state.changeSort,
      onsort: (changeSort) => setState({ changeSort }),
      chosen: state.function,
      onchoose: ({ name }) => setState({ function: name }, { replace: true }),
    });
  }
  return { root, update };
}
