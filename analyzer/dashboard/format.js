// Figures as people read them. What was not measured is a dash, never 0.

/** @typedef {'count' | 'count_per_s' | 'bytes' | 'bytes_per_s' | 'ns' | 'percent' | 'threads'} Unit */

const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
const TIME_UNITS = ['ns', 'µs', 'ms', 's'];
const COUNT_UNITS = ['', 'k', 'M', 'G', 'T'];
const whole = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

/**
 * Three significant digits, in the largest unit that fits.
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let index = 0;
  for (; Math.abs(value) >= step - 0.5 && index < units.length - 1; index++) value /= step;
  const size = Math.abs(value);
  const decimals = index === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[index]}`.trimEnd();
}

/**
 * @param {number | null | undefined} value
 * @param {Unit} unit
 * @returns {string}
 */
export function format(value, unit) {
  if (value == null || !Number.isFinite(value)) return '—';
  switch (unit) {
    case 'bytes':
      return scaled(value, 1024, BYTE_UNITS);
    case 'bytes_per_s':
      return `${format(value, 'bytes')}/s`;
    case 'count_per_s':
      return `${scaled(value, 1000, COUNT_UNITS)}/s`;
    case 'ns':
      return value === 0 ? '0' : scaled(value, 1000, TIME_UNITS);
    case 'percent':
      return value > 0 && value < 0.05 ? '<0.1%' : `${value.toFixed(1)}%`;
    case 'threads':
      return value.toFixed(value < 10 ? 2 : 0);
    default:
      return whole.format(value);
  }
}

/**
 * @param {number | null} value
 * @param {Unit} unit
 */
export function formatChange(value, unit) {
  if (!value) return format(value, unit);
  return (value > 0 ? '+' : '−') + format(Math.abs(value), unit);
}

/**
 * Without the zeros that round values end in: "5 MiB", not "5.00 MiB".
 * @param {number} value
 * @param {Unit} unit
 */
export function formatRound(value, unit) {
  return format(value, unit).replace(/\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)/, '$1');
}

/**
 * @param {number} ns since the run began
 * @param {number} [stepNs] a difference that has to show
 */
export function formatTime(ns, stepNs = Math.min(1e6, ns / 10 || 1e6)) {
  const grain = 10 ** Math.floor(Math.log10(Math.max(1, Math.min(stepNs, 1e9))));
  const time = Math.round(ns / grain) * grain;
  if (time && time < 1e9 && grain < 1e6) return `${time / 1e6} ms`;
  if (time < 120e9) return `${time / 1e9} s`;
  const [minutes, seconds] = [Math.floor(time / 60e9), (time % 60e9) / 1e9];
  const padded = (/** @type {number} */ value) => `${value < 10 ? '0' : ''}${value}`;
  return `${Math.floor(minutes / 60)}:${padded(minutes % 60)}:${padded(seconds)}`;
}

/** @param {import('./types.js').Range} range */
export function formatRange({ from, to }) {
  const stepNs = (to - from) / 100;
  return `${formatTime(from, stepNs)} to ${formatTime(to, stepNs)}`;
}

/**
 * @param {string | null | undefined} path
 * @param {number | null} line
 */
export function formatPlace(path, line) {
  return path ? `${path.slice(path.lastIndexOf('/') + 1)}${line ? `:${line}` : ''}` : '';
}

/**
 * @param {number | null | undefined} part
 * @param {number | null | undefined} total
 */
export function percentOf(part, total) {
  return part == null || !total ? null : (100 * part) / total;
}

/** @param {string} text */
export function capitalised(text) {
  if (/^p\d/.test(text)) return text;
  return text.charAt(0).toUpperCase() + text.slice(1);
}
