// The page's frame: its header, the filters in force, and the current view.
import { createCompareView } from './compare-view.js';
import { button, el, fill } from './dom.js';
import { capitalised, format, formatTime } from './format.js';
import { createInfoView } from './info-view.js';
import { Live } from './live.js';
import { createLocksView } from './locks-view.js';
import { createOverview } from './overview.js';
import { Selection } from './selection.js';
import { createStacksView } from './stacks-view.js';
import { linkTo, readState, setState } from './state.js';
import { toggleFilter } from './widgets.js';

/** @typedef {import('./state.js').State} State */

/** @type {Record<string, import('./types.js').View>} */
const views = {
  overview: createOverview(),
  stacks: createStacksView(),
  locks: createLocksView(),
  comparison: createCompareView(),
  info: createInfoView(),
};
const subject = el('div', { class: 'run' });
const tabs = el('nav', { 'aria-label': 'Views' });
const filters = el('div', { class: 'filters' });
const systemDark = matchMedia('(prefers-color-scheme: dark)');

/** @type {import('./types.js').Data | null} */
let data = JSON.parse(document.getElementById('data')?.textContent ?? 'null');
/** @type {{key: string, selection: Selection} | undefined} */
let last;

function themeName() {
  return readState().theme || (systemDark.matches ? 'dark' : 'light');
}

/**
 * @param {import('./types.js').Data} data
 * @param {State} state
 */
function select({ metrics, current: profile, timeline }, state) {
  const [from, to] = [Number(state.from), Number(state.to)];
  const key = JSON.stringify([from, to, state.focus, state.exclude, state.hide]);
  const range = to > from ? { from, to } : null;
  if (last?.key !== key || last.selection.profile !== profile)
    last = { key, selection: new Selection(metrics, profile, range, state, timeline.pauses) };
  return last.selection;
}

/**
 * @param {State} state
 * @param {import('./selection.js').Range | null} range
 */
function showFilters(state, range) {
  const chip = (/** @type {string} */ text, /** @type {() => void} */ remove) =>
    button(`${text} ✕`, remove, { class: 'chip', title: `Remove: ${text}` });
  fill(
    filters,
    range &&
      chip(`${formatTime(range.from)} to ${formatTime(range.to)}`, () =>
        setState({ from: '', to: '', magnify: '' }),
      ),
    range &&
      state.view === 'overview' &&
      button(state.magnify ? 'Show the whole run' : 'Magnify', () =>
        setState({ magnify: state.magnify ? '' : '1' }),
      ),
    /** @type {const} */ (['focus', 'exclude', 'hide']).flatMap((filter) =>
      state[filter].map((name) => chip(`${filter} ${name}`, () => toggleFilter(filter, name))),
    ),
  );
  filters.hidden = !filters.childElementCount;
}

function draw() {
  const state = readState();
  const shown = Object.hasOwn(views, state.view) ? state.view : 'overview';
  document.documentElement.dataset.theme = themeName();
  fill(
    tabs,
    Object.keys(views).map((view, i) =>
      el(
        'a',
        {
          href: linkTo({ view }),
          title: `Key ${i + 1}`,
          'data-key': view,
          'aria-current': view === shown ? 'page' : null,
        },
        capitalised(view),
      ),
    ),
  );
  for (const [name, view] of Object.entries(views)) view.root.hidden = name !== shown || !data;
  if (!data) return;
  const { current, metrics } = data;
  const selection = select(data, state);
  document.title = `${current.name} · heaplock`;
  fill(
    subject,
    el('code', { title: current.command }, current.command),
    el('span', {}, format(current.duration_ns, 'ns')),
    !current.complete &&
      el('a', { class: 'incomplete', href: linkTo({ view: 'info' }) }, 'Incomplete'),
  );
  showFilters(state, selection.range);
  views[shown].update({
    data,
    state,
    selection,
    metric: (key) => metrics.find((metric) => metric.key === key) ?? metrics[0],
  });
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
  const typing =
    event.target instanceof HTMLElement &&
    event.target.matches('input:not([type=checkbox]), select');
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const view = Object.keys(views)[Number(event.key) - 1];
  if (view) setState({ view });
  const search = document.querySelector('main > :not([hidden]) input[type=search]');
  if (event.key === '/' && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
}

const live = data
  ? null
  : new Live((fresh) => {
      data = fresh;
      draw();
    });
const theme = button('◐', () => setState({ theme: themeName() === 'dark' ? 'light' : 'dark' }), {
  'aria-label': 'Switch theme',
  title: 'Switch theme',
});
document.body.append(
  el('header', {}, el('h1', {}, 'heaplock'), tabs, subject, theme),
  live?.root ?? '',
  filters,
  el(
    'main',
    {},
    Object.values(views).map(({ root }) => root),
  ),
);
addEventListener('hashchange', draw);
addEventListener('keydown', onShortcut);
systemDark.addEventListener('change', draw);
draw();
live?.refresh();
