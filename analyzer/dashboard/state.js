// The view's whole state lives in the URL's fragment, so a link shows what its sender saw.

const DEFAULTS = {
  view: 'overview',
  theme: '',
  capture: '',
  baseline: '',
  metric: 'bytes',
  /** The selected range, and the two points compared: ns since the run began, or empty. */
  from: '',
  to: '',
  first: '',
  second: '',
  magnify: '',
  focus: /** @type {string[]} */ ([]),
  exclude: /** @type {string[]} */ ([]),
  hide: /** @type {string[]} */ ([]),
  /** A process's id, whether its descendants count too, and a thread's id in it. */
  process: '',
  children: '',
  thread: '',
  segment: '',
  search: '',
  reverse: '',
  zoom: '',
  function: '',
  lock: '',
  wait: '',
  compare: '',
  diffZoom: '',
  /** A column's key, after a + if the smallest come first. */
  functionSort: '',
  lockSort: '',
  changeSort: '',
  processSort: '',
};

/** @typedef {typeof DEFAULTS} State */

/** @returns {State} */
export function readState() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(DEFAULTS).map(([key, fallback]) => [
    key,
    Array.isArray(fallback) ? parameters.getAll(key) : (parameters.get(key) ?? fallback),
  ]);
  return Object.fromEntries(entries);
}

/** @param {Partial<State>} changes */
export function linkTo(changes) {
  const parameters = new URLSearchParams();
  for (const [key, value] of Object.entries({ ...readState(), ...changes })) {
    if (Array.isArray(value)) value.forEach((item) => parameters.append(key, item));
    else if (value !== DEFAULTS[/** @type {keyof State} */ (key)]) parameters.set(key, value);
  }
  return `#${parameters}`;
}

/**
 * @param {Partial<State>} changes
 * @param {{replace?: boolean}} [options] `replace` spares the history a step for each keystroke
 */
export function setState(changes, { replace = false } = {}) {
  if (linkTo(changes) === linkTo({})) return;
  history[replace ? 'replaceState' : 'pushState'](null, '', linkTo(changes));
  dispatchEvent(new Event('hashchange'));
}

/**
 * Points that were picked for a comparison give way to a later range.
 * @param {import('./types.js').Range | null} range
 */
export function setRange(range) {
  const times = range
    ? { from: String(range.from), to: String(range.to) }
    : { from: '', to: '', magnify: '' };
  setState({ ...times, first: '', second: '' });
}

/**
 * Drops whatever has a meaning in one capture only.
 * @param {string} capture
 */
export function setCapture(capture) {
  const { from, to, first, second, magnify, process, children, thread, segment, wait } = DEFAULTS;
  const { baseline } = readState();
  setState({
    ...{ from, to, first, second, magnify, process, children, thread, segment, wait },
    capture,
    baseline: baseline === capture ? '' : baseline,
  });
}
