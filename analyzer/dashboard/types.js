// The data that page_*.c writes. It is private to a page of the same build.

/** @typedef {import('./format.js').Unit} Unit */
/** @typedef {Record<string, number[] | undefined>} Columns a missing column or row is 0 */
/** @typedef {Record<string, number | null>} Figures by metric */
/** @typedef {{name: string, start_ns: number, end_ns: number}} Span */
/** @typedef {{count: number, columns: Columns, waits: Columns}} Cells */

/**
 * @typedef {object} StackData
 * @property {string[]} names by function
 * @property {number[]} wrappers the functions that are not a user's to change
 * @property {number[]} parents by stack, as are the next two
 * @property {number[]} functions
 * @property {number[]} site_distances its id less that of its site
 */

/**
 * @typedef {object} Metric a row of the analyzer's table
 * @property {string} key
 * @property {string} label
 * @property {Unit} unit
 * @property {string} domain
 * @property {string} base the sum that a percentile or share is split by
 * @property {{percent: number, among: string} | null} percentile of the calls that `among` counts
 * @property {boolean} is_of_innermost a wrapper keeps its own
 * @property {boolean} is_share of all bytes
 * @property {boolean} is_signed so a part of it may be larger than the whole
 * @property {boolean} needs_whole_run so a range leaves it unmeasured
 * @property {string} help
 */

/**
 * @typedef {object} Profile
 * @property {string} name
 * @property {string} command
 * @property {string} selection
 * @property {boolean} complete
 * @property {string[]} limitations
 * @property {number} duration_ns
 * @property {StackData} stacks
 * @property {{name: string, origin: string, kind: string, uncontended_seen: boolean, unmeasured: string[]}[]} locks
 * @property {Record<'totals' | 'functions' | 'sites' | 'locks', Columns>} reported as the commands give them
 * @property {{nodes: number, pruned: number, cutoff_pct: number, touched: Figures} | null} pruning
 * @property {number[]} edges_ns of the slices of time that cells belong to
 * @property {Cells} events
 * @property {Cells} outer_locks
 * @property {Cells} blocked_by
 * @property {number} all_bytes
 * @property {string[]} unmeasured
 * @property {string[]} estimated
 * @property {string[]} upper_bounds
 */

/**
 * @typedef {object} Series
 * @property {string} key
 * @property {string} title
 * @property {Unit} unit
 * @property {string} meaning
 * @property {boolean} is_level
 * @property {(number | null)[]} values
 * @property {Series[]} parts that add up to it, where they are known
 */

/**
 * @typedef {object} Timeline
 * @property {number[]} edges_ns
 * @property {Series[]} series
 * @property {Span[]} phases
 * @property {Span[]} pauses
 * @property {{name: string, spans: Span[]}[]} segments
 * @property {{time_ns: number, action: string, name: string}[]} commands
 */

/**
 * @typedef {object} Signal
 * @property {string} id
 * @property {string} label
 * @property {string} confidence
 * @property {string} summary
 * @property {string} action
 * @property {{name: string, share_pct: number}[]} sites
 */

/** @typedef {{name: string, duration_ns: number, values: Figures, runs?: number}} InfoRow */

/**
 * @typedef {object} Info
 * @property {string} host
 * @property {number} cpus
 * @property {number} threads
 * @property {number} start_unix_ms
 * @property {number} recorded_ns
 * @property {number} sample_bytes
 * @property {number} process_count
 * @property {string} sum_scope such as " over 3 processes"; empty if there is only one
 * @property {string} peak_scope such as " in one process (app, pid 7)"; likewise
 * @property {string[]} memory peak RSS and its parts, as `report` words them
 * @property {(InfoRow & {pid: number, ended: string})[]} processes
 * @property {InfoRow[]} phases
 * @property {InfoRow[]} segments
 * @property {{name: string, pid: number, least: number, most: number, last: number}[]} custom_metrics
 */

/**
 * @typedef {object} Data
 * @property {string} version
 * @property {Metric[]} metrics
 * @property {Profile} current
 * @property {Profile | null} baseline
 * @property {Timeline} timeline
 * @property {Info} info
 * @property {{signals: Signal[], limitations: string[]}} evaluation
 */

/**
 * @typedef {object} Run
 * @property {string} name
 * @property {string | null} command
 * @property {string | null} note
 * @property {number} written_unix_ns
 * @property {number} size_bytes
 * @property {boolean} live
 * @property {boolean} pinned
 * @property {{processes: {outcome: string, recording: boolean}[]} | null} status
 */

/**
 * What every view draws from.
 * @typedef {object} Scene
 * @property {Data} data
 * @property {import('./state.js').State} state
 * @property {import('./selection.js').Selection} selection
 * @property {(key: string) => Metric} metric
 */

/** @typedef {{root: HTMLElement, update: (scene: Scene) => void}} View */

export {};
