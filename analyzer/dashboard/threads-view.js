// A lane for each thread, with its long waits for locks, each linked to its holder.
import { allRows, column } from './columns.js';
import { button, el, fill } from './dom.js';
import { format, formatRange } from './format.js';
import { processesOf, threadLabel, threadsOf } from './owners.js';
import { setState } from './state.js';
import { placeWithin, timeTicks } from './time-axis.js';
import {
  card,
  fillNotices,
  formatMetric,
  functionLink,
  lockLink,
  presentMetrics,
} from './widgets.js';

const MAX_LANES = 200;
const AXIS_PX = 700;
const FURTHER = ['idle_ns', 'other_wait_ns', 'cpu_ns'];

/** @typedef {import('./types.js').Scene} Scene */
/** @typedef {import('./types.js').Range} Range */
/** @typedef {import('./owners.js').Thread} Thread */

/**
 * @typedef {object} Wait
 * @property {string} id the same in fresh data
 * @property {number} from
 * @property {number} to
 * @property {Thread} thread
 * @property {Thread | undefined} holder
 * @property {number} stack
 * @property {number} holderStack
 * @property {import('./types.js').Lock} lock
 */

/**
 * @param {Scene} scene
 * @param {Map<number, Thread>} threads by owner
 * @param {Range} visible
 * @returns {Wait[]} the longest first
 */
function longWaits({ selection }, threads, visible) {
  const { long_waits: rows, locks } = selection.profile;
  const value = (/** @type {string} */ key, /** @type {number} */ row) =>
    column(rows.columns, key)(row);
  return allRows(rows)
    .filter(selection.filterOf(rows))
    .flatMap((row) => {
      const thread = threads.get(value('owner', row));
      const from = value('start_ns', row);
      const to = from + value('duration_ns', row);
      if (!thread || from >= visible.to || to <= visible.from) return [];
      return {
        id: `${thread.tid}-${from}`,
        from,
        to,
        thread,
        holder: threads.get(value('holder_owner', row)),
        stack: selection.siteOf(value('stack', row)),
        holderStack: selection.siteOf(value('holder', row)),
        lock: locks[value('lock', row)],
      };
    });
}

/**
 * @param {Scene} scene
 * @param {Thread} thread
 */
function threadLink({ selection }, thread) {
  if (!thread.tid) return el('span', {}, thread.name);
  const process = selection.profile.owners[thread.process];
  const isPicked = selection.pick?.threads?.some(({ owner }) => owner === thread.owner);
  const pick = {
    process: String(process && 'id' in process && process.id),
    thread: String(thread.tid),
  };
  return button(threadLabel(thread), () => setState(isPicked ? { thread: '' } : pick), {
    class: 'link',
    title: isPicked ? 'Show every thread again' : 'Keep only this thread, in every view',
  });
}

/**
 * @param {Scene} scene
 * @param {Wait | undefined} wait
 */
function story(scene, wait) {
  if (!wait) return [scene.selection.problem || 'No wait for a lock took 1 ms or more here.'];
  const { stacks } = scene.selection;
  /** @type {(stack: number, metric: string) => (HTMLElement | string)[]} */
  const site = (stack, metric) =>
    stack
      ? [
          ' in ',
          functionLink(scene, stacks.nameOf(stack), metric),
          el('small', {}, ` ${stacks.placeOf(stack)}`),
        ]
      : [];
  return [
    threadLink(scene, wait.thread),
    ` waited ${format(wait.to - wait.from, 'ns')} (${formatRange(wait)}) for `,
    lockLink(scene, wait.lock.name),
    ...site(wait.stack, 'wait_ns'),
    el('br'),
    ...(wait.holder
      ? [
          'It was held by ',
          threadLink(scene, wait.holder),
          ...site(wait.holderStack, 'caused_wait_ns'),
        ]
      : ['Its holder was not seen.']),
  ];
}

/**
 * @param {Thread} thread
 * @param {Wait[]} waits
 * @param {Wait | undefined} chosen
 * @param {Range} visible
 */
function track(thread, waits, chosen, visible) {
  const place = (/** @type {Range} */ { from, to }) => placeWithin(visible, from, to);
  const bar = (/** @type {Wait} */ wait) =>
    el('button', {
      class: 'wait',
      style: place(wait),
      title: `${format(wait.to - wait.from, 'ns')} for ${wait.lock.label}${wait.holder ? `, held by ${threadLabel(wait.holder)}` : ''}`,
      'aria-pressed': wait === chosen,
      'data-key': wait.id,
      onclick: () => setState({ wait: wait.id }, { replace: true }),
    });
  return el(
    'div',
    { class: 'track' },
    el('div', { class: 'life', style: place({ from: thread.start_ns, to: thread.end_ns }) }),
    waits
      .filter((wait) => wait.thread === thread)
      .reverse()
      .map(bar),
    chosen?.holder === thread &&
      el('div', { class: 'hold', style: place(chosen), title: 'The holder' }),
  );
}

/**
 * The picked threads that were alive then, and the holders of their waits. Those in long waits come
 * first, and then the longest lived.
 * @param {Scene} scene
 * @param {Thread[]} threads
 * @param {Wait[]} waits
 * @param {Range} visible
 */
function rankedThreads({ selection, data }, threads, waits, visible) {
  // A thread that the command's filter left out must not look idle.
  const active = data.info.has_all_events ? null : new Set(selection.profile.events.columns.owner);
  const isKept = (/** @type {Thread} */ { owner }) =>
    selection.keptOwners[owner] && (active?.has(owner) ?? true);
  const involved = new Set(waits.flatMap(({ thread, holder }) => [thread, holder]));
  const life = (/** @type {Thread} */ { start_ns, end_ns }) =>
    Math.min(end_ns, visible.to) - Math.max(start_ns, visible.from);
  const rank = (/** @type {Thread} */ thread) =>
    involved.has(thread) ? Number.MAX_SAFE_INTEGER : life(thread);
  return threads
    .filter((thread) => involved.has(thread) || (isKept(thread) && life(thread) >= 0))
    .sort((a, b) => rank(b) - rank(a));
}

/**
 * @param {Scene} scene
 * @param {Thread[]} threads
 * @param {(thread: Thread) => HTMLElement} trackOf
 * @param {Range} visible
 */
function laneTable(scene, threads, trackOf, visible) {
  const { selection } = scene;
  const keys = ['bytes', 'wait_ns', ...presentMetrics(scene, FURTHER)];
  const processes = new Map(processesOf(selection.profile).map((each) => [each.owner, each]));
  const ticks = timeTicks(visible.from, visible.to, AXIS_PX).map(({ v, label }) =>
    el('span', { style: placeWithin(visible, v, v) }, label),
  );
  /** @type {(thread: Thread, key: string) => HTMLElement} */
  const figure = ({ owner, is_pooled: isPooled }, key) => {
    const value = isPooled || !selection.keptOwners[owner] ? NaN : selection.byOwner(key)[owner];
    return el(
      'td',
      { class: `number ${key}`, 'data-value': value },
      formatMetric(scene, key, value),
    );
  };
  const rows = threads.flatMap((thread, i) => [
    processes.size > 1 &&
      thread.process !== threads[i - 1]?.process &&
      el(
        'tr',
        {},
        el(
          'td',
          { class: 'process', colspan: keys.length + 2 },
          `${processes.get(thread.process)?.label} (pid ${processes.get(thread.process)?.pid})`,
        ),
      ),
    el(
      'tr',
      {},
      el('td', { class: 'thread' }, threadLink(scene, thread)),
      keys.map((key) => figure(thread, key)),
      el('td', {}, trackOf(thread)),
    ),
  ]);
  const head = el(
    'tr',
    {},
    el('th', { class: 'text' }, 'thread'),
    keys.map((key) => el('th', { class: 'number' }, scene.metric(key).label)),
    el('th', { class: 'axis' }, el('div', {}, ticks)),
  );
  return el('table', { 'aria-label': 'Threads' }, el('thead', {}, head), el('tbody', {}, rows));
}

/**
 * Draws a line from the chosen wait to its holder's lane.
 * @param {HTMLElement} lanes
 */
function connect(lanes) {
  const [wait, hold] = ['[aria-pressed=true]', '.hold'].map((selector) =>
    lanes.querySelector(selector),
  );
  if (!wait || !hold) return;
  const rise = wait.getBoundingClientRect().top - hold.getBoundingClientRect().top;
  hold.append(el('i', { style: `top: ${Math.min(rise, 0) + 6}px; height: ${Math.abs(rise)}px` }));
}

/** @returns {import('./types.js').View} */
export function createThreadsView() {
  const subject = el('p', { class: 'story' });
  const notices = el('ul', { class: 'notices' });
  const lanes = el('div', { class: 'table lanes' });
  const root = el('div', { class: 'tall' }, card('', subject, notices, lanes));

  /** @param {Scene} scene */
  function update(scene) {
    const { selection, state } = scene;
    const { edges_ns: edges, long_waits: kept, name } = selection.profile;
    const lives = selection.pick?.processes ?? [];
    const visible = selection.range ?? {
      from: Math.max(edges[0], lives[0]?.start_ns ?? 0),
      to: Math.min(
        edges[edges.length - 1],
        Math.max(...lives.map(({ end_ns }) => end_ns), lives.length ? 0 : Infinity),
      ),
    };
    const threads = threadsOf(selection.profile);
    const waits = longWaits(scene, new Map(threads.map((each) => [each.owner, each])), visible);
    const chosen = waits.find(({ id }) => id === state.wait) ?? waits.at(0);
    const ranked = rankedThreads(scene, threads, waits, visible);
    const leading = ranked.filter(
      (thread, i) => i < MAX_LANES || thread === chosen?.thread || thread === chosen?.holder,
    );
    const waiting = new Set(waits.map(({ thread }) => thread.process));
    const rank = (/** @type {Thread} */ { process }) => Number(waiting.has(process));
    const shown = leading.sort((a, b) => rank(b) - rank(a) || a.process - b.process);
    fill(subject, story(scene, chosen));
    fillNotices(notices, [
      ...(ranked.length > MAX_LANES
        ? [
            `Only ${shown.length} of ${ranked.length} threads are drawn. Narrow the range, or choose a process.`,
          ]
        : []),
      ...(kept.seen > kept.count
        ? [`Only the longest ${kept.count} of the ${kept.seen} long waits in ${name} are drawn.`]
        : []),
    ]);
    fill(
      lanes,
      laneTable(scene, shown, (thread) => track(thread, waits, chosen, visible), visible),
    );
    connect(lanes);
  }
  return { root, update };
}
