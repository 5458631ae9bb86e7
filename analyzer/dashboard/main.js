// The page's frame: its header, the filters in force, and the current view.
import { createCompareView } from './compare-view.js';
import { button, el, fill } from './dom.js';
import { filterChips } from './filter-bar.js';
import { capitalised, format } from './format.js';
import { createInfoView } from './info-view.js';
import { Live } from './live.js';
import { createLocksView } from './locks-view.js';
import { createOverview } from './overview.js';
import { pickOwners } from './owners.js';
import { createProcessesView } from './processes-view.js';
import { Selection } from './selection.js';
import { Server } from './server.js';
import { createStacksView } from './stacks-view.js';
import { linkTo, readState, setState } from './state.js';
import { createThreadsView } from './threads-view.js';

/** @typedef {import('./state.js').State} State */

/** @type {Record<string, import('./types.js').View>} */
const views = {
  overview: createOverview(),
  stacks: createStacksView(),
  locks: createLocksView(),
  threads: createThreadsView(),
  processes: createProcessesView(),
  comparison: createCompareView(),
  info: createInfoView(),
};
const subject = el('div', { class: 'run' });
const tabs = el('nav', { 'aria-label': 'Views' });
const filters = el('div', { class: 'filters' });
const systemDark = matchMedia('(prefers-color-scheme: dark)');

const excuse = el('p', { class: 'empty excuse' });

/** @type {import('./types.js').Data | null} */
const embedded = JSON.parse(document.getElementById('data')?.textContent ?? 'null');
const server = embedded ? null : new Server(onServerChange);
const live = server && new Live(server);
/** @type {{key: string, data: import('./types.js').Data, selection: Selection} | undefined} */
let last;
/** @type {import('./types.js').Data | null | undefined} */
let drawn;

function themeName() {
  return readState().theme || (systemDark.matches ? 'dark' : 'light');
}

/**
 * @param {import('./types.js').Data} data
 * @param {State} state
 */
function select(data, state) {
  const { focus, exclude, hide, segment, process, children, thread } = state;
  const [from, to] = [Number(state.from), Number(state.to)];
  const key = JSON.stringify([from, to, focus, exclude, hide, segment, process, children, thread]);
  if (last?.key !== key || last.data !== data) {
    const query = {
      ...state,
      range: to > from ? { from, to } : null,
      pick: pickOwners(data.current, state),
    };
    last = { key, data, selection: new Selection(data, data.current, query) };
  }
  return last.selection;
}

/**
 * @param {import('./types.js').Data} data
 * @param {State} state
 * @param {import('./types.js').View} view
 */
function drawData(data, state, view) {
  const { current, metrics } = data;
  /** @type {import('./types.js').Scene} */
  const scene = {
    data,
    state,
    selection: select(data, state),
    metric: (key) => metrics.find((metric) => metric.key === key) ?? metrics[0],
  };
  fill(
    subject,
    el('code', { title: current.command }, current.command),
    el('span', {}, format(current.duration_ns, 'ns')),
    !current.complete &&
      el('a', { class: 'incomplete', href: linkTo({ view: 'info' }) }, 'Incomplete'),
  );
  fill(filters, filterChips(scene));
  filters.hidden = !filters.childElementCount;
  view.update(scene);
}

function onServerChange() {
  if (server?.data && server.data === drawn) live?.draw();
  else draw();
}

function draw() {
  const state = readState();
  const data = (drawn = server ? server.data : embedded);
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
  live?.draw();
  document.title = `${data?.current.name ?? state.capture} · heaplock`;
  excuse.textContent = data ? '' : (server?.excuse ?? '');
  excuse.hidden = Boolean(data);
  filters.hidden = true;
  fill(subject);
  if (data) drawData(data, state, views[shown]);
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
    excuse,
    Object.values(views).map(({ root }) => root),
  ),
);
addEventListener('hashchange', draw);
addEventListener('keydown', onShortcut);
systemDark.addEventListener('change', draw);
draw();
server?.refresh();
