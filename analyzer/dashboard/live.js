// Under `heaplock serve`: the folder's history, the controls, and refreshing.
import { button, el, setOptions } from './dom.js';
import { format } from './format.js';
import { readState, setState } from './state.js';

const POLL_MS = 1500;
/** A large capture is read less often, so that reading takes at most this part of the time. */
const BUSY_FRACTION = 0.25;

/** @typedef {import('./types.js').Run} Run */

/**
 * @param {string} path
 * @param {Record<string, string>} parameters
 */
function address(path, parameters) {
  const token = new URLSearchParams(location.search).get('token') ?? '';
  return `${path}?${new URLSearchParams({ ...parameters, token })}`;
}

/**
 * @param {'GET' | 'POST'} method
 * @param {string} path
 * @param {Record<string, string>} [parameters]
 */
async function request(method, path, parameters = {}) {
  const response = await fetch(address(path, parameters), { method });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @param {Run} run */
function runLabel({ name, live, pinned, written_unix_ns, size_bytes, note }) {
  const when = live
    ? 'live'
    : `${new Date(written_unix_ns / 1e6).toLocaleString()}, ${format(size_bytes, 'bytes')}`;
  return `${pinned ? '★ ' : ''}${name} (${when})${note ? `: ${note.slice(0, 40)}` : ''}`;
}

export class Live {
  /** @type {Run | undefined} */
  #run;
  #loaded = '';
  #noteEdited = false;
  #timer = 0;
  #turn = 0;
  #ondata;
  #captures = el('select', { 'aria-label': 'Capture', onchange: () => this.#chooseCapture() });
  #baselines = el('select', {
    'aria-label': 'Baseline',
    onchange: (event) => setState({ baseline: event.target.value }),
  });
  #status = el('span', { class: 'status' });
  #message = el('span', { class: 'note', role: 'status' });
  #name = el('input', {
    placeholder: 'Name',
    'aria-label': 'Name of the mark or snapshot',
    size: 10,
  });
  #note = el('input', {
    placeholder: 'Note',
    'aria-label': 'Note',
    oninput: () => (this.#noteEdited = true),
  });
  #pin = button('Pin', () => this.#post('/annotate', { pinned: String(!this.#run?.pinned) }));
  #download = el('a', { class: 'button' }, 'Download');
  #controls = el(
    'fieldset',
    {},
    ['Start', 'Stop', 'Trim'].map((label) => this.#commandButton(label)),
    this.#name,
    ['Mark', 'Snapshot'].map((label) => this.#commandButton(label)),
  );

  /** @param {(data: import('./types.js').Data) => void} ondata */
  constructor(ondata) {
    this.#ondata = ondata;
    const save = button('Save note', async () => {
      await this.#post('/annotate', { note: this.#note.value });
      this.#noteEdited = false;
    });
    this.root = el(
      'div',
      { class: 'live toolbar' },
      this.#captures,
      this.#baselines,
      this.#status,
      this.#controls,
      this.#note,
      save,
      this.#pin,
      this.#download,
      this.#message,
    );
    addEventListener('hashchange', () => {
      if (!this.#loaded.startsWith(this.#choice())) this.refresh();
    });
  }

  #choice() {
    return JSON.stringify([readState().capture, readState().baseline]);
  }

  #chooseCapture() {
    this.#noteEdited = false;
    setState({ capture: this.#captures.value, from: '', to: '', first: '', second: '' });
  }

  /** @param {string} label */
  #commandButton(label) {
    const named = label === 'Mark' || label === 'Snapshot';
    return button(label, () =>
      this.#post('/control', { command: label.toLowerCase(), name: named ? this.#name.value : '' }),
    );
  }

  /**
   * @param {string} path
   * @param {Record<string, string>} parameters
   */
  async #post(path, parameters) {
    if (parameters.command === 'mark' && !parameters.name) {
      this.#message.textContent = 'A mark needs a name.';
      return;
    }
    try {
      /** @type {{processes?: {pid: number, outcome: string}[]}} */
      const { processes } = await request('POST', path, {
        ...parameters,
        capture: this.#run?.name ?? '',
      });
      const outcomes = processes
        ?.filter(({ outcome }) => outcome !== 'ended')
        .map(({ pid, outcome }) => `${pid} ${outcome}`);
      this.#message.textContent = outcomes
        ? `${parameters.command}: ${outcomes.slice(0, 6).join(', ')}`
        : 'Saved.';
    } catch (error) {
      this.#message.textContent = String(error);
    }
    await this.refresh();
  }

  /**
   * @param {Run[]} runs
   * @param {Run} run
   */
  #show(runs, run) {
    /** @type {[string, string][]} */
    const others = runs
      .filter((other) => other !== run)
      .map(({ name }) => [name, `Against ${name}`]);
    const recording = run.status?.processes.some(
      (process) => process.recording && process.outcome !== 'ended',
    );
    this.#run = run;
    setOptions(
      this.#captures,
      runs.map((each) => [each.name, runLabel(each)]),
      run.name,
    );
    setOptions(this.#baselines, [['', 'Choose a baseline'], ...others], readState().baseline);
    this.#baselines.hidden = !others.length;
    this.#status.textContent = this.#status.dataset.state = !run.live
      ? 'ended'
      : recording
        ? 'recording'
        : 'paused';
    this.#controls.hidden = !run.live;
    if (!this.#noteEdited && this.#note.value !== (run.note ?? ''))
      this.#note.value = run.note ?? '';
    this.#pin.textContent = run.pinned ? 'Unpin' : 'Pin';
    this.#download.href = address('/download', { capture: run.name });
    this.#download.download = `${run.name.replace(/\.hlp?$/, '')}.hlp`;
  }

  /** @param {number} turn an answer that comes after a later refresh began is dropped */
  async #load(turn) {
    /** @type {Run[]} */
    const runs = await request('GET', '/runs');
    const run = runs.find(({ name }) => name === readState().capture) ?? runs.at(0);
    if (turn !== this.#turn) return;
    if (!run) throw new Error('This folder holds no captures yet.');
    if (run.name !== readState().capture) return setState({ capture: run.name }, { replace: true });
    this.#show(runs, run);
    const wanted = `${this.#choice()} ${run.live} ${run.size_bytes}`;
    if (wanted === this.#loaded && !run.live) return;
    const data = await request('GET', '/data', {
      capture: run.name,
      baseline: readState().baseline,
    });
    if (turn !== this.#turn) return;
    this.#loaded = wanted;
    this.#ondata(data);
  }

  async refresh() {
    const turn = ++this.#turn;
    const start = performance.now();
    clearTimeout(this.#timer);
    try {
      await this.#load(turn);
    } catch (error) {
      this.#message.textContent = String(error);
    }
    const pause = Math.max(POLL_MS, (performance.now() - start) / BUSY_FRACTION);
    if (turn === this.#turn) this.#timer = window.setTimeout(() => this.refresh(), pause);
  }
}
