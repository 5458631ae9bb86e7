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
  search: '',
  reverse: '',
  zoom: '',
  function: '',
  lock: '',
  compare: '',
  diffZoom: '',
  /** A column's key, after a + if the smallest come first. */
  functionSort: '',
  lockSort: '',
  changeSort: '',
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
  history[replace ? 'replaceState' : 'pushState'](null, '', linkTo(changes));
  dispatchEvent(new Event('hashchange'));
}
