// The toolbar under `heaplock serve`. It is drawn from the URL, and acts on the capture named there.
import { button, el, setOptions } from './dom.js';
import { format } from './format.js';
import { address, request } from './server.js';
import { readState, setCapture, setState } from './state.js';

const MESSAGE_MS = 4000;
const FAILURE_MS = 15000;

/** @typedef {import('./types.js').Run} Run */

/** @param {Run} run */
function runLabel({ name, live, pinned, condition, written_unix_ns, size_bytes, note }) {
  const when = live
    ? 'live'
    : `${new Date(written_unix_ns / 1e6).toLocaleString()}, ${format(size_bytes, 'bytes')}`;
  return `${pinned ? '★ ' : ''}${name} (${condition ? `${condition}, ` : ''}${when})${note ? `: ${note.slice(0, 40)}` : ''}`;
}

/** @param {Run} run */
function stateOf({ live, status, condition }) {
  if (!live) return condition || 'ended';
  const records = status?.processes.some(
    ({ recording, outcome }) => recording && outcome !== 'ended',
  );
  return records ? 'recording' : 'paused';
}

/**
 * @param {() => unknown} action
 * @returns {(event: KeyboardEvent) => unknown}
 */
function onEnter(action) {
  return (event) => event.key === 'Enter' && !event.isComposing && action();
}

export class Live {
  #server;
  /** @type {Map<string, string>} notes that are typed but not saved, by capture */
  #drafts = new Map();
  #outcome = { capture: '', text: '' };
  #outcomeTimer = 0;
  #captures = el('select', {
    'aria-label': 'Capture',
    onchange: (event) => setCapture(event.target.value),
  });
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
    onkeydown: onEnter(() => this.#command('mark')),
  });
  #note = el('input', {
    placeholder: 'Note',
    'aria-label': 'Note',
    oninput: (event) => this.#drafts.set(readState().capture, event.target.value),
    onkeydown: onEnter(() => this.#saveNote()),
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
  #annotations = el(
    'fieldset',
    {},
    this.#note,
    button('Save note', () => this.#saveNote()),
    this.#pin,
    this.#download,
  );

  /** @param {import('./server.js').Server} server */
  constructor(server) {
    this.#server = server;
    this.root = el(
      'div',
      { class: 'live toolbar' },
      this.#captures,
      this.#baselines,
      this.#status,
      this.#controls,
      this.#annotations,
      this.#message,
    );
  }

  get #run() {
    return this.#server.find(readState().capture);
  }

  /** @param {string} label */
  #commandButton(label) {
    return button(label, () => this.#command(label.toLowerCase()));
  }

  /** @param {string} command */
  #command(command) {
    const name = command === 'mark' || command === 'snapshot' ? this.#name.value : '';
    if (command === 'mark' && !name)
      this.#tell(readState().capture, 'A mark needs a name.', MESSAGE_MS);
    else this.#post('/control', { command, name });
  }

  async #saveNote() {
    const [{ capture }, note] = [readState(), this.#note.value];
    const isSaved = await this.#post('/annotate', { note });
    if (isSaved && this.#drafts.get(capture) === note) this.#drafts.delete(capture);
  }

  /**
   * @param {string} capture
   * @param {string} text
   * @param {number} durationMs
   */
  #tell(capture, text, durationMs) {
    this.#outcome = { capture, text };
    clearTimeout(this.#outcomeTimer);
    if (text) this.#outcomeTimer = window.setTimeout(() => this.#tell('', '', 0), durationMs);
    this.draw();
  }

  /**
   * @param {string} path
   * @param {Record<string, string>} parameters
   * @returns {Promise<boolean>} whether it worked
   */
  async #post(path, parameters) {
    const { capture } = readState();
    const { value, failure } = await request('POST', path, { ...parameters, capture });
    if (value && path === '/annotate') Object.assign(this.#server.find(capture) ?? {}, value);
    /** @type {{pid: number, outcome: string}[] | undefined} */
    const processes = value?.processes;
    const outcomes = processes
      ?.filter(({ outcome }) => outcome !== 'ended')
      .map(({ pid, outcome }) => `${pid} ${outcome}`);
    const success = outcomes
      ? `${parameters.command}: ${outcomes.slice(0, 6).join(', ')}`
      : 'Saved.';
    this.#tell(capture, failure || success, failure ? FAILURE_MS : MESSAGE_MS);
    this.#server.refresh();
    return !failure;
  }

  #drawMenus() {
    const { capture, baseline } = readState();
    const runs = this.#server.runs ?? [];
    const given = !baseline && this.#server.data?.baseline?.name;
    const others = runs.filter(({ name }) => name !== capture);
    /** @type {(name: string) => [string, string][]} */
    const ifGone = (name) => (name && !this.#server.find(name) ? [[name, `${name} (gone)`]] : []);
    /** @type {(list: Run[], label: (run: Run) => string) => [string, string][]} */
    const options = (list, label) => list.map((run) => [run.name, label(run)]);
    setOptions(this.#captures, [...ifGone(capture), ...options(runs, runLabel)], capture);
    setOptions(
      this.#baselines,
      [
        ['', given ? `Against ${given}` : 'Choose a baseline'],
        ...ifGone(baseline),
        ...options(others, (run) => `Against ${runLabel(run)}`),
      ],
      baseline,
    );
    this.#captures.hidden = !this.#server.runs;
    this.#baselines.hidden = !others.length && !baseline;
  }

  draw() {
    const { capture } = readState();
    const { failure, baselineFailure } = this.#server;
    const run = this.#run;
    const note = this.#drafts.get(capture) ?? run?.note ?? '';
    this.#drawMenus();
    this.#status.textContent = this.#status.dataset.state = failure
      ? 'not updated'
      : run
        ? stateOf(run)
        : '';
    this.#status.hidden = !this.#status.textContent;
    this.#controls.hidden = !run?.live || Boolean(failure);
    this.#annotations.hidden = !run;
    if (this.#note.value !== note) this.#note.value = note;
    this.#pin.textContent = run?.pinned ? 'Unpin' : 'Pin';
    this.#download.href = address('/download', { capture });
    this.#download.download = `${capture.replace(/\.hlp?$/, '')}.hlp`;
    this.#message.textContent =
      failure || (this.#outcome.capture === capture && this.#outcome.text) || baselineFailure;
  }
}
