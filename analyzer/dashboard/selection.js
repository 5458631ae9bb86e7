// The part of a profile within a range of time and the filters, summed from its cells.
// With neither, figures are the analyzer's own, which pruning has not touched.
import { allRows, column, sum } from './columns.js';
import { pickedOwners } from './owners.js';
import { overlaps } from './spans.js';
import { Stacks } from './stacks.js';

/** @typedef {import('./types.js').Rows} Rows */
/** @typedef {import('./types.js').Range} Range */
/** @typedef {(row: number, add: (group: number) => void) => void} Grouping */

/**
 * @typedef {object} Query
 * @property {Range | null} range
 * @property {import('./owners.js').Pick | null} pick
 * @property {string[]} focus
 * @property {string[]} exclude
 * @property {string[]} hide
 * @property {string} segment
 */

/**
 * Figures are sums of whole slices, so a range is widened to their edges.
 * @param {Range} range
 * @param {number[]} edges
 */
function cover({ from, to }, edges) {
  const [first, last] = [edges[0], edges[edges.length - 1]];
  if (from >= last || to <= first) return { from, to };
  return {
    from: edges.findLast((edge) => edge <= from) ?? first,
    to: edges.find((edge) => edge >= to) ?? last,
  };
}

/**
 * @param {import('./types.js').Profile} profile
 * @param {string} name
 * @returns {boolean[]} by path: whether it is in that segment, or in one nested in it
 */
function segmentsWithin({ segments }, name) {
  const within = [!name];
  for (const path of segments.slice(1)) within.push(within[path.parent] || path.name === name);
  return within;
}

/**
 * A percentile, as the analyzer takes it.
 * @param {{ns: number, count: number}[]} waits
 * @param {number} maxNs
 * @param {number} acquisitions
 * @param {number} percent
 */
function nearestRank(waits, maxNs, acquisitions, percent) {
  const contended = waits.reduce((total, { count }) => total + count, 0);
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
  #data;
  #query;
  #metrics;
  #keptStacks;
  #keptSegments;

  /**
   * @param {import('./types.js').Data} data
   * @param {import('./types.js').Profile} profile its current one, or its baseline
   * @param {Query} query
   */
  constructor(data, profile, query) {
    const { range, pick, focus, exclude, hide, segment } = query;
    const whole = new Stacks(profile, []);
    const focused = whole.passingThrough((name) => focus.includes(name));
    const excluded = whole.passingThrough((name) => exclude.includes(name));
    this.#data = data;
    this.#query = query;
    this.#metrics = Object.fromEntries(data.metrics.map((metric) => [metric.key, metric]));
    this.profile = profile;
    this.pick = pick;
    this.range = range && cover(range, profile.edges_ns);
    this.isWidened = Boolean(
      range && this.range && (this.range.from < range.from || this.range.to > range.to),
    );
    this.stacks = hide.length ? new Stacks(profile, hide) : whole;
    /** It takes or leaves an event only by its process and time. */
    this.hasAllEvents = !focus.length && !exclude.length && !segment && !pick?.threads;
    this.isWhole = this.hasAllEvents && !range && !pick && !hide.length;
    this.keptOwners = pickedOwners(profile, pick);
    this.#keptSegments = segmentsWithin(profile, segment);
    this.#keptStacks = focused.map((isFocused, stack) =>
      Number((isFocused || !focus.length) && !excluded[stack]),
    );
    this.events = this.rowsOf(profile.events);
    /** Why it has no figures; or empty. */
    this.problem = pick?.problem || this.#rangeProblem();
  }

  /**
   * The same query, but for some changes.
   * @param {Partial<Query>} changes
   * @param {import('./types.js').Profile} profile
   */
  with(changes, profile = this.profile) {
    return new Selection(this.#data, profile, { ...this.#query, ...changes });
  }

  #rangeProblem() {
    const { profile, pick, range } = this;
    const edges = profile.edges_ns;
    const [first, last] = [edges[0], edges[edges.length - 1]];
    if (profile !== this.#data.current || (!range && !pick)) return '';
    const [from, to] = [Math.max(first, range?.from ?? 0), Math.min(last, range?.to ?? last)];
    const { images, pauses } = this.#data.timeline;
    const sampledOnly = pick?.processes.filter((process) => process.is_unrecorded) ?? [];
    const wasRecorded = [
      ...images.filter(({ owner }) => !pick || pick.processes.some((each) => each.owner === owner)),
      ...sampledOnly.map((process) => ({ ...process, pauses })),
    ].some((image) => {
      const life = [Math.max(from, image.start_ns), Math.min(to, image.end_ns)];
      return life[1] - life[0] > overlaps(image.pauses ?? pauses, life)[0];
    });
    if (!wasRecorded)
      return `Nothing that is selected was being recorded ${range ? 'in this range' : 'in this page’s time'}.`;
    const isBrief = range && from > first && to - from < this.#data.timeline.tick_ns;
    return isBrief && !this.#inRange(profile.events).some(this.#ownerTest(profile.events))
      ? 'This range is within one interval of the recording. Widen it.'
      : '';
  }

  /**
   * A pruned stack has lost some of its frames, so a filter on those misses it.
   * @param {string} key
   * @param {boolean} isInclusive of a function, which misses it too
   * @returns {string} the mark for a figure that is therefore only a bound, or only near
   */
  pruningMark(key, isInclusive) {
    const { focus, exclude, hide } = this.#query;
    const { percentile, is_signed: isSigned } = this.#metrics[key];
    const [isLow, isHigh] = [focus.length > 0 || isInclusive, exclude.length > 0];
    if (!this.profile.pruning || !(isLow || isHigh || hide.length)) return '';
    if (percentile || isSigned || isLow === isHigh || hide.length) return '≈';
    return isLow ? '≥' : '≤';
  }

  /** @param {Rows} cells */
  #inRange(cells) {
    const slice = column(cells.columns, 'slice');
    const { from, to } = this.range ?? { from: -Infinity, to: Infinity };
    const inside = this.profile.edges_ns.map((start) => start >= from && start < to);
    return allRows(cells).filter((row) => inside[slice(row)]);
  }

  /**
   * @param {Rows} cells
   * @returns {(row: number) => boolean}
   */
  #ownerTest({ columns }) {
    const owner = column(columns, 'owner');
    return (row) => this.keptOwners[owner(row)];
  }

  /**
   * @param {Rows} cells
   * @returns {(row: number) => boolean} whether it passes every filter but the range
   */
  filterOf(cells) {
    const [stack, segment] = ['stack', 'segment'].map((key) => column(cells.columns, key));
    const isOwners = this.#ownerTest(cells);
    return (row) =>
      Boolean(this.#keptStacks[stack(row)]) && this.#keptSegments[segment(row)] && isOwners(row);
  }

  /** @param {Rows} cells */
  rowsOf(cells) {
    return this.#inRange(cells).filter(this.filterOf(cells));
  }

  /** The bytes of the selected processes and time; NaN if the page lacks some of them. */
  get #allBytes() {
    const { profile, pick } = this;
    if (!this.range && !pick) return profile.all_bytes;
    if (profile.all_bytes !== column(profile.reported.totals, 'bytes')(0)) return NaN;
    const kept = pickedOwners(profile, pick && { ...pick, threads: null });
    const [bytes, owner] = ['bytes', 'owner'].map((key) => column(profile.events.columns, key));
    return sum(this.#inRange(profile.events).map((row) => (kept[owner(row)] ? bytes(row) : 0)));
  }

  /**
   * @param {string} key
   * @returns {boolean} whether its stacks have figures of this metric
   */
  measures(key) {
    const { needs_whole_run: needsWholeRun, domain } = this.#metrics[key];
    const { pick, profile } = this;
    if (this.problem || (this.range && needsWholeRun) || profile.unmeasured.includes(key))
      return false;
    if (key === 'peak_bytes') return !this.#query.segment && this.keptOwners[profile.peak_owner];
    return !pick?.processes.every(
      (process) =>
        process.unmeasured.includes(key) || (process.is_unrecorded && domain !== 'samples'),
    );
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
   * @param {keyof import('./types.js').Profile['reported'] | 'stacks' | 'owners'} kind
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
    } else if (this.isWhole && kind !== 'stacks' && kind !== 'owners') {
      const reported = column(this.profile.reported[kind], isShare ? base : key);
      values = Float64Array.from({ length: count }, (_, id) => reported(id));
    } else {
      values = this.#sum(key, count, grouping);
    }
    const all = isShare ? this.#allBytes : 0;
    if (isShare) values = values.map((bytes) => (bytes ? (100 * bytes) / all : bytes));
    this.#cache.set(`${kind} ${key}`, values);
    return values;
  }

  /** @param {number} row of the events */
  #stackOf(row) {
    return this.stacks.shown[this.profile.events.columns.stack?.[row] ?? 0];
  }

  /** @param {string} key */
  total(key) {
    const images = this.pick?.processes.flatMap((each) => (each.is_unrecorded ? [] : each.images));
    // Stacks have their parts of one process's peak only, but every process has its own total.
    if (key === 'peak_bytes' && images?.length && this.hasAllEvents && !this.range)
      return Math.max(...images.map(({ values }) => values[key] ?? NaN));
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

  /** @param {string} key @returns {Float64Array} a process's includes its threads' */
  byOwner(key) {
    const { owners, events } = this.profile;
    const ownerOf = column(events.columns, 'owner');
    return this.#figures('owners', key, owners.length, (row, add) => {
      const owner = owners[ownerOf(row)];
      add(ownerOf(row));
      if (owner && 'tid' in owner) add(owner.process);
    });
  }

  /** @param {string} key */
  places(key) {
    const { base, is_of_innermost: isOfInnermost } = this.#metrics[key];
    return this.stacks.places(this.byStack(base), isOfInnermost);
  }

  /**
   * Its events may be of locks whose other acquisitions are not seen.
   * @param {string} key
   */
  isUpperBound(key) {
    return this.profile.upper_bounds.includes(key) && this.total('wait_only_acquisitions') !== 0;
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
  siteOf(stack) {
    return this.stacks.sites[this.stacks.shown[stack]];
  }
}
