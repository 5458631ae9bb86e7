// Under `heaplock serve`: the folder's captures, and the data of the one that the URL names.
import { readState, setState } from './state.js';

const POLL_MS = 1500;
/** A large capture is read less often, so that reading takes at most this part of the time. */
const BUSY_FRACTION = 0.25;
const UNREACHABLE =
  'The server does not answer. Start `heaplock serve` again, and open the address that it prints.';

/** @typedef {import('./types.js').Run} Run */

/**
 * What was asked for, and what came of it.
 * @typedef {object} Answer
 * @property {string} capture
 * @property {string} baseline
 * @property {string} version of both
 * @property {string} finished the capture's version, if it was no longer being recorded
 * @property {string} times
 * @property {import('./types.js').Data | null} data
 * @property {import('./types.js').Data} [alone] the same without its baseline
 * @property {string} failure
 */

/**
 * @param {string} path
 * @param {Record<string, string>} parameters
 */
export function address(path, parameters) {
  const token = new URLSearchParams(location.search).get('token') ?? '';
  return `${path}?${new URLSearchParams({ ...parameters, token })}`;
}

/**
 * @param {'GET' | 'POST'} method
 * @param {string} path
 * @param {Record<string, string>} [parameters]
 * @returns {Promise<{value?: any, failure: string}>}
 */
export async function request(method, path, parameters = {}) {
  try {
    const response = await fetch(address(path, parameters), { method });
    if (response.ok) return { value: await response.json(), failure: '' };
    return { failure: response.status === 403 ? UNREACHABLE : (await response.text()).trim() };
  } catch {
    return { failure: UNREACHABLE };
  }
}

/** @param {Run | undefined} run */
function versionOf(run) {
  return JSON.stringify([run?.name, run?.written_unix_ns, run?.size_bytes, run?.live]);
}

export class Server {
  /** @type {Run[] | undefined} in the order first seen, and new ones first */
  runs;
  /** Why the captures cannot be listed now; or empty. */
  failure = '';
  /** @type {Answer | undefined} */
  #answer;
  #timer = 0;
  #turn = 0;
  #asked = '';
  #onchange;

  /** @param {() => void} onchange */
  constructor(onchange) {
    this.#onchange = onchange;
    addEventListener('hashchange', () => this.#asked !== this.#question() && this.refresh());
  }

  #question() {
    const { capture, baseline, from, to, first, second } = readState();
    return JSON.stringify([capture, baseline, from, to, first, second]);
  }

  /** @param {string} name */
  find(name) {
    return this.runs?.find((run) => run.name === name);
  }

  /** Only ever of the capture that the URL names, with the baseline that it names or none. */
  get data() {
    const { capture, baseline } = readState();
    const answer = this.#answer;
    if (!answer?.data || answer.capture !== capture || !this.find(capture)) return null;
    if (answer.finished && answer.finished !== versionOf(this.find(capture))) return null;
    const hasOtherBaseline = answer.baseline !== (this.find(baseline) ? baseline : '');
    return hasOtherBaseline
      ? (answer.alone ??= { ...answer.data, baseline: null, diff: null })
      : answer.data;
  }

  /** Why there is no data. */
  get excuse() {
    const { capture } = readState();
    if (this.runs && !this.find(capture))
      return capture
        ? `${capture} is not in this folder. Choose another capture.`
        : 'This folder holds no captures yet.';
    return (
      this.failure ||
      (this.#answer?.capture === capture && this.#answer.failure) ||
      `Loading ${capture}…`
    );
  }

  /** @param {Run[]} fresh newest first, which for running captures keeps changing */
  #setRuns(fresh) {
    const places = new Map(this.runs?.map(({ name }, place) => [name, place]));
    this.runs = fresh.sort((a, b) => (places.get(a.name) ?? -1) - (places.get(b.name) ?? -1));
  }

  /**
   * Slices of time widen as a run goes on, so the server is asked to keep the chosen times as edges.
   * @param {Run} run
   * @returns {Promise<Answer | undefined>}
   */
  async #ask(run) {
    const { baseline: chosen, from, to, first, second } = readState();
    const [baseline, old] = [this.find(chosen), this.#answer];
    const times = { from, to, first, second };
    const asked = {
      capture: run.name,
      baseline: baseline?.name ?? '',
      version: versionOf(run) + versionOf(baseline),
      finished: run.live ? '' : versionOf(run),
      times: JSON.stringify(times),
    };
    const hasEdges = Object.values(times).every(
      (time) => !time || old?.data?.current.edges_ns.includes(Number(time)),
    );
    const isCurrent =
      old?.version === asked.version &&
      !run.live &&
      !baseline?.live &&
      (hasEdges || old.times === asked.times);
    if (isCurrent) return old;
    const parameters = { capture: run.name, baseline: asked.baseline, ...times };
    const { value, failure } = await request('GET', '/data', parameters);
    if (failure === UNREACHABLE) return old;
    const alone = failure ? await request('GET', '/data', { ...parameters, alone: '1' }) : null;
    return { ...asked, data: value ?? alone?.value ?? null, failure };
  }

  /** What is wrong with the baseline; or empty. */
  get baselineFailure() {
    const { baseline } = readState();
    if (this.runs && baseline && !this.find(baseline))
      return `The baseline ${baseline} is not in this folder.`;
    if (!this.data) return '';
    if (this.#answer?.baseline !== baseline) return `Loading ${baseline}…`;
    return this.#answer.failure && `The baseline cannot be read: ${this.#answer.failure}`;
  }

  async refresh() {
    const turn = ++this.#turn;
    const start = performance.now();
    clearTimeout(this.#timer);
    this.#asked = this.#question();
    const { value, failure } = await request('GET', '/runs');
    if (turn !== this.#turn) return;
    this.failure = failure;
    if (value) this.#setRuns(value);
    if (!readState().capture && this.runs?.length)
      return setState({ capture: this.runs[0].name }, { replace: true });
    this.#onchange();
    const run = this.find(readState().capture);
    const answer = run && !failure ? await this.#ask(run) : this.#answer;
    if (turn !== this.#turn) return;
    this.#answer = answer;
    this.#onchange();
    const pause = Math.max(POLL_MS, (performance.now() - start) / BUSY_FRACTION);
    this.#timer = window.setTimeout(() => this.refresh(), pause);
  }
}
