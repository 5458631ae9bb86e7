// The lock table, and for one lock its wait histogram and its waiters against holders.
import { column } from './columns.js';
import { el, fill } from './dom.js';
import { format, percentOf } from './format.js';
import { setState } from './state.js';
import { createTable, fixedTable, nameColumn } from './table.js';
import { card, functionLink, labelColumn, metricColumn } from './widgets.js';

const METRICS = [
  'wait_ns',
  'acquisitions',
  'contended',
  'wait_p95_ns',
  'wait_max_ns',
  'hold_ns',
  'locked_allocs',
  'idle_ns',
  'other_wait_ns',
];
const SIGNS_OF_USE = ['acquisitions', 'wait_ns', 'idle_ns', 'other_wait_ns'];
const DECADES = ['< 1 µs', '< 10 µs', '< 100 µs', '< 1 ms', '< 10 ms', '< 100 ms', '≥ 100 ms'];
const UNCHARGED = '(not charged to anyone)';

/** @typedef {import('./types.js').Scene} Scene */

/**
 * @param {Scene} scene
 * @param {number} lock
 */
function histogram({ selection }, lock) {
  const lockOf = column(selection.profile.events.columns, 'lock');
  const [{ buckets }] = selection.waits(1, (row, add) => lockOf(row) === lock && add(0));
  const rows = DECADES.map((name) => ({ name, count: 0 }));
  for (const { ns, count } of buckets)
    rows[Math.min(Math.max(Math.floor(Math.log10(ns)) - 2, 0), rows.length - 1)].count += count;
  const most = Math.max(...rows.map(({ count }) => count));
  const free = selection.byLock('acquisitions')[lock] - selection.byLock('contended')[lock];
  return [
    fixedTable('Wait histogram', {
      rows: most ? rows : [],
      empty: 'No lock wait was seen here.',
      columns: [
        nameColumn('wait'),
        {
          key: 'histogram',
          title: 'acquisitions',
          unit: 'count',
          value: (row) => row.count,
          bar: (row) => percentOf(row.count, most),
        },
      ],
    }),
    el(
      'p',
      { class: 'note' },
      selection.profile.locks[lock].uncontended_seen
        ? `Acquisitions that did not wait: ${format(Math.max(free, 0), 'count')}.`
        : 'This lock is seen only when it makes a thread wait.',
    ),
  ];
}

/**
 * @param {Scene} scene
 * @param {number} lock
 * @param {string} key wait_ns for holders, other_wait_ns for wakers, or idle_ns for neither
 */
function pairs(scene, lock, key) {
  const { selection } = scene;
  const { stacks, profile } = selection;
  /** @type {Map<string, {name: string, holder: string, ns: number}>} */
  const found = new Map();
  /** @type {Map<string, {stack: number, ns: number}>} */
  const largest = new Map();
  /** @type {(stack: number, ns: number, role: string) => string} */
  const siteName = (stack, ns, role) => {
    const name = stacks.nameOf(selection.siteOf(stack));
    if (ns > (largest.get(role + name)?.ns ?? 0))
      largest.set(role + name, { stack: selection.siteOf(stack), ns });
    return name;
  };
  /** @type {(name: string, holder: string, ns: number) => void} */
  const add = (name, holder, ns) => {
    const pair = JSON.stringify([name, holder]);
    found.set(pair, { name, holder, ns: ns + (found.get(pair)?.ns ?? 0) });
  };
  for (const cells of [profile.events, profile.blocked_by]) {
    const [lockOf, stack, holder, ns] = ['lock', 'stack', 'holder', key].map((name) =>
      column(cells.columns, name),
    );
    const isCharge = cells === profile.blocked_by;
    for (const row of selection.rowsOf(cells).filter((cell) => lockOf(cell) === lock && ns(cell))) {
      const waiter = siteName(stack(row), ns(row), 'waiter');
      add(waiter, UNCHARGED, isCharge ? -ns(row) : ns(row));
      if (isCharge) add(waiter, siteName(holder(row), ns(row), 'holder'), ns(row));
    }
  }
  /** @type {(name: string, role: string, metric: string) => HTMLElement} */
  const site = (name, role, metric) =>
    el(
      'span',
      {},
      functionLink(scene, name, metric),
      el('small', {}, ` ${stacks.placeOf(largest.get(role + name)?.stack ?? 0)}`),
    );
  const share = (/** @type {{ns: number}} */ row) => percentOf(row.ns, selection.byLock(key)[lock]);
  const other = key === 'wait_ns' ? 'holder' : 'waker';
  /** @type {(name: string) => HTMLElement | string} */
  const culprit = (name) => {
    if (name === UNCHARGED) return name;
    return key === 'wait_ns' ? site(name, 'holder', 'caused_wait_ns') : stacks.labelOf(name);
  };
  const isIdle = key === 'idle_ns';
  const title = isIdle ? 'Where threads idle on it' : `Waiters against ${other}s`;
  /** @type {import('./table.js').Column<{holder: string}>[]} */
  const culprits = [
    { key: 'holder', title: other, value: (row) => row.holder, show: (row) => culprit(row.holder) },
  ];
  return card(
    title,
    fixedTable(title, {
      rows: [...found.values()].filter(({ ns }) => ns > 0),
      sort: key,
      empty: 'No lock wait was seen here.',
      columns: [
        { ...nameColumn('waiter'), show: (row) => site(row.name, 'waiter', key) },
        ...(isIdle ? [] : culprits),
        metricColumn(scene, key, (row) => row.ns),
        { key: 'share', title: 'share', unit: 'percent', value: share, bar: share },
      ],
    }),
  );
}

/** @returns {import('./types.js').View} */
export function createLocksView() {
  const table = createTable('Locks');
  const detail = el('div');
  const root = el('div', { class: 'locks' }, card('', table.root), detail);

  /** @param {Scene} scene */
  function update(scene) {
    const { selection, state } = scene;
    const values = Object.fromEntries(METRICS.map((key) => [key, selection.byLock(key)]));
    const rows = selection.profile.locks
      .map((lock, id) => ({ ...lock, id }))
      .filter(({ id }) => SIGNS_OF_USE.some((key) => values[key][id]))
      .sort(
        (a, b) =>
          values.wait_ns[b.id] - values.wait_ns[a.id] ||
          values.acquisitions[b.id] - values.acquisitions[a.id],
      );
    const chosen = rows.find(({ name }) => name === state.lock) ?? rows.at(0);
    /** @type {import('./table.js').Column<(typeof rows)[number]>[]} */
    const columns = METRICS.map((key) =>
      metricColumn(scene, key, ({ id, unmeasured }) =>
        unmeasured.includes(key) ? NaN : values[key][id],
      ),
    );
    columns[0].bar = ({ id }) => percentOf(values.wait_ns[id], selection.total('wait_ns'));
    const labels = new Map(rows.map(({ name, label }) => [name, label]));
    table.update({
      rows,
      columns: [labelColumn('lock', (name) => labels.get(name) ?? name), ...columns],
      empty: 'No lock was seen here.',
      sort: state.lockSort || 'wait_ns',
      onsort: (lockSort) => setState({ lockSort }),
      chosen: chosen?.name,
      onchoose: ({ name }) => setState({ lock: name }, { replace: true }),
    });
    const waits = ['wait_ns', 'other_wait_ns', 'idle_ns'].filter(
      (key) => chosen && values[key][chosen.id],
    );
    const kinds = waits.length ? waits : ['wait_ns'];
    fill(
      detail,
      chosen && [
        el(
          'p',
          { class: 'subject' },
          el('code', {}, chosen.name),
          ` ${chosen.kind}, ${chosen.origin}`,
        ),
        el(
          'div',
          { class: 'columns uneven' },
          card('Wait histogram', histogram(scene, chosen.id)),
          el(
            'div',
            {},
            kinds.map((key) => pairs(scene, chosen.id, key)),
          ),
        ),
      ],
    );
  }
  return { root, update };
}
