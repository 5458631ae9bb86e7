// The part of a profile within a range of time and the function filters, summed from its cells.
// With neither, figures are the analyzer's own, which pruning has not touched.
import { Stacks } from './stacks.js';

/** @typedef {import('./types.js').Cells} Cells */
/** @typedef {{from: number, to: number}} Range */
/** @typedef {{focus: string[], exclude: string[], hide: string[]}} Filters */
/** @typedef {(row: number, add: (group: number) => void) => void} Grouping */

/**
 * @param {import('./types.js').Columns} columns
 * @param {string} key
 * @returns {(row: number) => number}
 */
export function column(columns, key) {
  const values = columns[key] ?? [];
  return (row) => values[row] ?? 0;
}

/**
 * A percentile, as the analyzer takes it.
 * @param {{ns: number, count: number}[]} waits
 * @param {number} maxNs
 * @param {number} acquisitions
 * @param {number} percent
 */
function nearestRank(waits, maxNs, acquisitions, percent) {
  const contended = waits.reduce((sum, { count }) => sum + count, 0);
  const all = Math.max(acquisitions, contended);
  const rank = Math.ceil((all * percent) / 100);
  let seen = all - contended;
  if (rank <= seen) return 0;
  if (rank >= all) return maxNs;
  const reached = waits.sort((a, b) => a.ns - b.ns).find(({ count }) => (seen += count) >= rank);
  return Math.min(reached?.ns ?? maxNs, maxNs);
}

export class Selection {
  /** @type {Map<string, Float64Array>} */
  #cache = new Map();
  #metrics;
  #kept;
  #isResolved;

  /**
   * @param {import('./types.js').Metric[]} metrics
   * @param {import('./types.js').Profile} profile
   * @param {Range | null} range
   * @param {Filters} filters
   * @param {import('./types.js').Span[]} pauses
   */
  constructor(metrics, profile, range, { focus, exclude, hide }, pauses = []) {
    const whole = new Stacks(profile.stacks, []);
    const focused = whole.passingThrough((name) => focus.includes(name));
    const excluded = whole.passingThrough((name) => exclude.includes(name));
    this.#metrics = Object.fromEntries(metrics.map((metric) => [metric.key, metric]));
    this.profile = profile;
    this.range = range;
    this.stacks = hide.length ? new Stacks(profile.stacks, hide) : whole;
    this.isWhole = !range && !focus.length && !exclude.length && !hide.length;
    this.#kept = focused.map((isFocused, stack) =>
      Number((isFocused || !focus.length) && !excluded[stack]),
    );
    this.events = this.rowsOf(profile.events);
    const bytes = column(profile.events.columns, 'bytes');
    this.allBytes = range
      ? this.#inRange(profile.events).reduce((sum, row) => sum + bytes(row), 0)
      : profile.all_bytes;
    this.#isResolved = !range || this.#resolves(range, pauses);
  }

  /**
   * A range within one slice, or with nothing recorded, has no figures. Up to the start, all are 0.
   * @param {Range} range
   * @param {import('./types.js').Span[]} pauses
   */
  #resolves({ from, to }, pauses) {
    const starts = this.profile.edges_ns.slice(0, -1);
    if (to <= starts[0] || this.#inRange(this.profile.events).length) return true;
    return (
      starts.some((start) => start >= from && start < to) &&
      !pauses.some(({ start_ns, end_ns }) => start_ns <= from && to <= end_ns)
    );
  }

  /** @param {Cells} cells */
  #inRange(cells) {
    const slice = column(cells.columns, 'slice');
    const { from, to } = this.range ?? { from: -Infinity, to: Infinity };
    const inside = this.profile.edges_ns.map((start) => start >= from && start < to);
    return Array.from({ length: cells.count }, (_, row) => row).filter((row) => inside[slice(row)]);
  }

  /** @param {Cells} cells */
  rowsOf(cells) {
    const stack = column(cells.columns, 'stack');
    return this.#inRange(cells).filter((row) => this.#kept[stack(row)]);
  }

  /** @param {string} key */
  measures(key) {
    if (!this.#isResolved) return false;
    if (this.range && this.#metrics[key].needs_whole_run) return false;
    return !this.profile.unmeasured.includes(key);
  }

  /**
   * The contended acquisitions of each group.
   * @param {number} count
   * @param {Grouping} grouping
   */
  waits(count, grouping) {
    const { waits } = this.profile.events;
    const [cell, ns, amount, maxNs] = ['cell', 'middle_ns', 'count', 'max_ns'].map((key) =>
      column(waits, key),
    );
    const selected = new Set(this.events);
    const groups = Array.from({ length: count }, () => ({
      maxNs: 0,
      buckets: /** @type {{ns: number, count: number}[]} */ ([]),
    }));
    for (let row = 0; row < (waits.count?.length ?? 0); row++) {
      if (!selected.has(cell(row))) continue;
      grouping(cell(row), (group) => {
        groups[group].buckets.push({ ns: ns(row), count: amount(row) });
        groups[group].maxNs = Math.max(groups[group].maxNs, maxNs(row));
      });
    }
    return groups;
  }

  /**
   * @param {string} key
   * @param {number} count of groups
   * @param {Grouping} grouping
   * @returns {Float64Array}
   */
  #sum(key, count, grouping) {
    const { base, percentile } = this.#metrics[key];
    if (percentile) {
      const all = this.#sum(percentile.among, count, grouping);
      return Float64Array.from(this.waits(count, grouping), ({ buckets, maxNs }, group) =>
        nearestRank(buckets, maxNs, all[group], percentile.percent),
      );
    }
    const value = column(this.profile.events.columns, base);
    const sums = new Float64Array(count);
    for (const row of this.events) {
      const amount = value(row);
      if (amount) grouping(row, (group) => (sums[group] += amount));
    }
    return sums;
  }

  /**
   * @param {keyof import('./types.js').Profile['reported'] | 'stacks'} kind
   * @param {string} key
   * @param {number} count
   * @param {Grouping} grouping
   */
  #figures(kind, key, count, grouping) {
    let values = this.#cache.get(`${kind} ${key}`);
    if (values) return values;
    const { base, is_share: isShare } = this.#metrics[key];
    if (!this.measures(key)) {
      values = new Float64Array(count).fill(NaN);
    } else if (this.isWhole && kind !== 'stacks') {
      const reported = column(this.profile.reported[kind], isShare ? base : key);
      values = Float64Array.from({ length: count }, (_, id) => reported(id));
    } else {
      values = this.#sum(key, count, grouping);
    }
    if (isShare) values = values.map((bytes) => (bytes ? (100 * bytes) / this.allBytes : bytes));
    this.#cache.set(`${kind} ${key}`, values);
    return values;
  }

  /** @param {number} row of the events */
  #stackOf(row) {
    return this.stacks.shown[this.profile.events.columns.stack?.[row] ?? 0];
  }

  /** @param {string} key */
  total(key) {
    return this.#figures('totals', key, 1, (_, add) => add(0))[0];
  }

  /** @param {string} key */
  byStack(key) {
    return this.#figures('stacks', key, this.stacks.count, (row, add) => add(this.#stackOf(row)));
  }

  /** @param {string} key */
  bySite(key) {
    const { functions, sites, names } = this.stacks;
    const isOfInnermost = this.#metrics[key].is_of_innermost;
    return this.#figures('sites', key, names.length, (row, add) => {
      const stack = this.#stackOf(row);
      add(functions[isOfInnermost ? stack : sites[stack]]);
    });
  }

  /** @param {string} key @returns {Float64Array} inclusive, with recursion counted once */
  byFunction(key) {
    const { functions, parents, names } = this.stacks;
    const lastVisit = new Int32Array(names.length);
    let visit = 0;
    return this.#figures('functions', key, names.length, (row, add) => {
      visit++;
      for (let stack = this.#stackOf(row); stack; stack = parents[stack]) {
        if (lastVisit[functions[stack]] !== visit) add(functions[stack]);
        lastVisit[functions[stack]] = visit;
      }
    });
  }

  /** @param {string} key */
  byLock(key) {
    const lock = column(this.profile.events.columns, 'lock');
    const values = this.#figures('locks', key, this.profile.locks.length, (row, add) =>
      add(lock(row)),
    );
    const { columns } = this.profile.outer_locks;
    if (this.isWhole || !columns[key]) return values;
    const withOuter = values.slice();
    for (const row of this.rowsOf(this.profile.outer_locks))
      withOuter[column(columns, 'lock')(row)] += column(columns, key)(row);
    return withOuter;
  }

  /** @param {number} stack as in a cell */
  siteName(stack) {
    return this.stacks.nameOf(this.stacks.sites[this.stacks.shown[stack]]);
  }
}
