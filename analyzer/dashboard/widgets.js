// Pieces that several views share.
import { breakable, button, el, fill, setOptions, themeValue } from './dom.js';
import { capitalised, format, formatChange } from './format.js';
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
 * @param {boolean} isInclusive of a function, and summed from the page's stacks
 */
export function formatMetric({ selection, metric }, key, value, isInclusive = false) {
  const { unit, is_signed: isSigned } = metric(key);
  const text = isSigned ? formatChange(value, unit) : format(value, unit);
  if (text === '—') return text;
  const bound =
    selection.pruningMark(key, isInclusive) || (value && selection.isUpperBound(key) ? '≤' : '');
  return `${bound}${selection.profile.estimated.includes(key) ? '~' : ''}${text}`;
}

/**
 * @param {Scene} scene
 * @param {string[]} keys
 * @returns {string[]} those of which the capture has any
 */
export function presentMetrics({ data }, keys) {
  return keys.filter((key) => data.current.reported.totals[key]);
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
  function update({ data, state, metric, selection }) {
    const chosen = metric(state.metric);
    setOptions(
      menu,
      data.metrics.map(({ key, label }) => [
        key,
        capitalised(label) + (selection.measures(key) ? '' : ' (not measured)'),
      ]),
      chosen.key,
    );
    const widths = chosen.base === chosen.key ? '' : ` Widths show ${metric(chosen.base).label}.`;
    const colours = chosen.is_signed ? ' Red grew and blue shrank.' : '';
    explanation.textContent = chosen.help + widths + colours;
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

/**
 * Red for more and blue for less, as far as the sides differ.
 * @param {import('./flame-tree.js').Frame} frame
 */
export function changeColour({ values: [less, more] }) {
  const strength = Math.sqrt(Math.abs(more - less) / Math.max(less, more));
  const colour = themeValue(more > less ? 'flame-more' : 'flame-less');
  return `color-mix(in srgb, ${colour} ${Math.round(100 * strength)}%, ${themeValue('flame-grey')})`;
}

/**
 * @param {Scene} scene
 * @param {string} name
 * @param {string} metric the one that it is listed for
 */
export function functionLink({ selection }, name, metric) {
  const changes = { view: 'stacks', function: name, metric, search: '' };
  const attributes = {
    type: 'button',
    class: 'link',
    title: name,
    'data-key': name,
    onclick: () => setState(changes),
  };
  return el('button', attributes, breakable(selection.stacks.labelOf(name)));
}

/**
 * @param {Scene} scene
 * @param {string} name
 */
export function lockLink({ data }, name) {
  const label = data.current.locks.find((lock) => lock.name === name)?.label ?? name;
  return button(label, () => setState({ view: 'locks', lock: name }), {
    class: 'link',
    title: name,
  });
}

/**
 * @param {string} title
 * @param {(name: string) => string} labelOf
 * @returns {import('./table.js').Column<{name: string}>}
 */
export function labelColumn(title, labelOf) {
  return {
    key: 'name',
    title,
    value: ({ name }) => name,
    show: ({ name }) => breakable(labelOf(name)),
  };
}

/**
 * @param {(name: string) => string} placeOf
 * @returns {import('./table.js').Column<{name: string}>}
 */
export function placeColumn(placeOf) {
  return { key: 'place', title: 'where', value: ({ name }) => placeOf(name) };
}

/**
 * For what no filter of the page can divide.
 * @param {Scene} scene
 * @param {string} subject such as "Signals are"
 */
export function unfilteredNotices({ selection, data }, subject) {
  const whole = data.current.selection ? `all of ${data.current.selection}` : 'the whole run';
  return selection.isWhole ? [] : [`${subject} for ${whole}, whatever is selected above.`];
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
      `each under ${pruning.cutoff_pct.toPrecision(2)}% of every metric. Figures with ≥, ≤ or ≈ cannot see into what is drawn as (pruned).`,
  ];
}
