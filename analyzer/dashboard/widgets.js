// Pieces that several views share.
import { button, el, fill, setOptions, themeValue } from './dom.js';
import { capitalised, format } from './format.js';
import { hashText } from './flame-tree.js';
import { readState, setState } from './state.js';

/** @typedef {import('./types.js').Scene} Scene */

/**
 * @param {string} title
 * @param {(import('./dom.js').Child | import('./dom.js').Child[])[]} children
 */
export function card(title, ...children) {
  return el('section', { class: 'card' }, title && el('h2', {}, title), ...children);
}

/**
 * With ~ before an estimate, and ≤ before an upper bound.
 * @param {Scene} scene
 * @param {string} key
 * @param {number | null} value
 */
export function formatMetric(scene, key, value) {
  const text = format(value, scene.metric(key).unit);
  const { estimated, upper_bounds: bounds } = scene.data.current;
  if (text === '—') return text;
  return `${value && bounds.includes(key) ? '≤' : ''}${estimated.includes(key) ? '~' : ''}${text}`;
}

/**
 * @template Row
 * @param {Scene} scene
 * @param {string} key
 * @param {(row: Row) => number | null} value
 * @returns {import('./table.js').Column<Row>}
 */
export function metricColumn(scene, key, value) {
  const { label, help, unit } = scene.metric(key);
  return {
    key,
    title: label,
    help,
    unit,
    value: (row) => (Number.isNaN(value(row)) ? null : value(row)),
    show: (row) => formatMetric(scene, key, value(row)),
  };
}

/** A menu of metrics, and the chosen one's explanation. */
export function createMetricPicker() {
  const menu = el('select', {
    'aria-label': 'Metric',
    onchange: (event) => setState({ metric: event.target.value }),
  });
  const explanation = el('p', { class: 'note' });
  /** @param {Scene} scene */
  function update({ data, state, metric }) {
    const chosen = metric(state.metric);
    setOptions(
      menu,
      data.metrics.map(({ key, label }) => [key, capitalised(label)]),
      chosen.key,
    );
    const widths = chosen.base === chosen.key ? '' : ` Widths show ${metric(chosen.base).label}.`;
    explanation.textContent = chosen.help + widths;
  }
  return { menu, explanation, update };
}

/** A search box and a reverse switch, for a flame graph. */
export function createFlameControls() {
  const search = el('input', {
    type: 'search',
    placeholder: 'Search ( / )',
    'aria-label': 'Search',
    oninput: (event) => setState({ search: event.target.value }, { replace: true }),
  });
  const reverse = el('input', {
    type: 'checkbox',
    onchange: (event) =>
      setState({ reverse: event.target.checked ? '1' : '', zoom: '', diffZoom: '' }),
  });
  /** @param {Scene} scene */
  function update({ state }) {
    if (search.value !== state.search) search.value = state.search;
    reverse.checked = Boolean(state.reverse);
  }
  return { parts: [search, el('label', {}, reverse, 'Reverse')], update };
}

/**
 * Warm for memory and cool for locks; grey for wrappers.
 * @param {Scene} scene
 * @returns {(frame: import('./flame-tree.js').Frame) => string}
 */
export function frameColours({ data, state, metric }) {
  const { names, wrappers } = data.current.stacks;
  const dull = new Set(wrappers.map((id) => names[id]));
  const hue = metric(state.metric).domain === 'locks' ? 195 : 14;
  const [tone, grey] = [themeValue('flame-tone'), themeValue('flame-grey')];
  return ({ name, parent }) =>
    !parent || dull.has(name) ? grey : `hsl(${hue + (hashText(name) % 36)} ${tone})`;
}

/** @param {string} name */
export function functionLink(name) {
  return button(name, () => setState({ view: 'stacks', function: name }), {
    class: 'link',
    title: name,
  });
}

/**
 * @param {'focus' | 'exclude' | 'hide'} filter
 * @param {string} name
 */
export function toggleFilter(filter, name) {
  const names = readState()[filter];
  const changed = names.includes(name) ? names.filter((other) => other !== name) : [...names, name];
  setState({ [filter]: changed, zoom: '', diffZoom: '' });
}

/**
 * @param {HTMLElement} parent
 * @param {string[]} texts
 */
export function fillNotices(parent, texts) {
  fill(
    parent,
    [...new Set(texts)].map((text) => el('li', {}, text)),
  );
  parent.hidden = !texts.length;
}

/**
 * @param {import('./types.js').Profile} profile
 * @returns {string[]}
 */
export function pruningNotices({ pruning, name }) {
  if (!pruning) return [];
  return [
    `To keep this page small, ${format(pruning.pruned, 'count')} of the ${format(pruning.nodes, 'count')} stack nodes in ${name} are pruned, ` +
      `each under ${pruning.cutoff_pct.toPrecision(2)}% of every metric. Totals and sites stay exact. Under a range or filter, other ` +
      'functions leave out what is drawn as (pruned).',
  ];
}
