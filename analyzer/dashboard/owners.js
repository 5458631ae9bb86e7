// A profile's processes and threads, and the ones that are picked.
import { allRows, column } from './columns.js';

/** @typedef {import('./types.js').Profile} Profile */
/** @typedef {import('./types.js').Process & {owner: number}} Process */
/** @typedef {import('./types.js').Thread & {owner: number}} Thread */

/**
 * @typedef {object} Pick
 * @property {Process[]} processes the one that was named comes first
 * @property {Thread[] | null} threads null for all of theirs
 * @property {string} problem why there are no figures for them; or empty
 */

/**
 * @param {Profile} profile
 * @returns {Process[]}
 */
export function processesOf({ owners }) {
  return owners.flatMap((each, owner) => (each && 'pid' in each ? [{ ...each, owner }] : []));
}

/**
 * @param {Profile} profile
 * @returns {Thread[]}
 */
export function threadsOf({ owners }) {
  return owners.flatMap((each, owner) => (each && 'tid' in each ? [{ ...each, owner }] : []));
}

/**
 * @param {Profile} profile
 * @returns {(Process & {depth: number})[]} each followed by its descendants
 */
export function processTree(profile) {
  /** @type {Map<number, Process>} */
  const latest = new Map();
  /** @type {Map<Process | undefined, Process[]>} */
  const children = new Map();
  for (const process of processesOf(profile).sort((a, b) => a.start_ns - b.start_ns)) {
    const parent = latest.get(process.parent_pid);
    if (!children.get(parent)?.push(process)) children.set(parent, [process]);
    latest.set(process.pid, process);
  }
  /** @type {(parent: Process | undefined, depth: number) => (Process & {depth: number})[]} */
  const below = (parent, depth) =>
    (children.get(parent) ?? []).flatMap((child) => [
      { ...child, depth },
      ...below(child, depth + 1),
    ]);
  return below(undefined, 0);
}

/**
 * @param {Profile} profile
 * @param {Process[]} processes
 * @param {Thread[] | null} threads
 * @param {boolean} mayMissSome of those that the page leaves out
 * @returns {Pick}
 */
function checked(profile, processes, threads, mayMissSome) {
  const owner = column(profile.events.columns, 'owner');
  const isPooled =
    [...processes, ...(threads ?? [])].some((each) => each.is_pooled) ||
    (mayMissSome &&
      profile.owners.includes(null, 1) &&
      allRows(profile.events).some((row) => !owner(row)));
  let problem = '';
  if (!processes.length || threads?.length === 0)
    problem = `${profile.name} has no such ${processes.length ? 'thread' : 'process'}.`;
  else if (isPooled)
    problem =
      'To keep this page small, it does not keep the smaller processes and threads apart. ' +
      'Give export or serve --pid or --thread to see them.';
  return { processes, threads, problem };
}

/**
 * @param {Profile} profile
 * @param {{process: string, children: string, thread: string}} state
 * @returns {Pick | null} null for all
 */
export function pickOwners(profile, { process, children, thread }) {
  if (!process) return null;
  const tree = processTree(profile);
  const first = tree.findIndex(({ id }) => String(id) === process);
  const hasChildren = Boolean(children) && !thread;
  let end = first + 1;
  while (hasChildren && tree[end]?.depth > tree[first]?.depth) end++;
  const processes = first < 0 ? [] : tree.slice(first, end);
  if (!thread && first >= 0 && processes.length === tree.length && tree.length > 1) return null;
  const threads = threadsOf(profile).filter(
    (each) => each.process === tree[first]?.owner && String(each.tid) === thread,
  );
  return checked(profile, processes, thread ? threads : null, hasChildren);
}

/**
 * Ids differ between runs, so another run's processes and threads are picked by name.
 * @param {Profile} profile
 * @param {Pick | null} like
 */
export function pickNamesakes(profile, like) {
  if (!like) return null;
  const names = new Set(like.processes.map(({ name }) => name));
  const processes = processesOf(profile).filter(({ name }) => names.has(name));
  const threads = threadsOf(profile).filter(
    ({ name, process }) =>
      like.threads?.[0]?.name === name && processes.some(({ owner }) => owner === process),
  );
  return checked(profile, processes, like.threads && threads, true);
}

/**
 * @param {Profile} profile
 * @param {Pick | null} pick
 * @returns {boolean[]} by owner
 */
export function pickedOwners({ owners }, pick) {
  const picked = new Set((pick?.threads ?? pick?.processes)?.map(({ owner }) => owner));
  return owners.map(
    (each, owner) =>
      !pick || picked.has(owner) || (each !== null && 'tid' in each && picked.has(each.process)),
  );
}

/** @param {{name: string, tid: number}} thread */
export function threadLabel({ name, tid }) {
  return tid ? `${name} (${tid})` : name;
}

/** @param {import('./types.js').Process} process */
export function endingOf({ ended, exit_status: status, signal }) {
  if (signal) return `signal ${signal}`;
  return status >= 0 ? `exit ${status}` : ended;
}
