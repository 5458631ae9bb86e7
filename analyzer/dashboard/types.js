// The data that page_*.c writes. It is private to a page of the same build.

/** @typedef {import('./format.js').Unit} Unit */
/** @typedef {Record<string, number[] | undefined>} Columns a missing column or row is 0 */
/** @typedef {Record<string, number | null>} Figures by metric */
/** @typedef {{name: string, start_ns: number, end_ns: number}} Span */
/** @typedef {{from: number, to: number}} Range in ns since the run began */
/** @typedef {{count: number, columns: Columns}} Rows */
/** @typedef {Rows & {waits: Columns}} Cells */

/**
 * @typedef {object} StackData
 * @property {string[]} names by function, as are the next two
 * @property {string[]} labels the analyzer's short names; empty where that is the name
 * @property {string[]} modules
 * @property {number[]} wrappers the functions that are not a user's to change
 * @property {number} count of stacks
 * @property {Columns} columns by stack: function, file (from 1), line, and how far back its parent
 *   and its site are, and from the parent its caller
 */

/**
 * @typedef {object} Source
 * @property {string} path
 * @property {string | null} [problem] a phrase that follows the path
 * @property {Record<number, string>} [text] by line
 */

/**
 * @typedef {object} Process all the images of one pid
 * @property {number} id its pid, unless an earlier process had that
 * @property {number} pid
 * @property {number} parent_pid
 * @property {string} name
 * @property {string} command
 * @property {string} label a short command that is like no other
 * @property {string} ended
 * @property {number} exit_status -1 if unknown
 * @property {number} signal
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {boolean} is_unrecorded it has only samples
 * @property {boolean} is_pooled its cells are owner 0's
 * @property {string[]} unmeasured
 * @property {{values: Figures, time: Figures | null}[]} images
 */

/**
 * @typedef {object} Thread
 * @property {number} process its owner
 * @property {number} tid
 * @property {string} name
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {boolean} is_pooled its cells are its process's, or owner 0's
 */

/**
 * @typedef {object} Lock
 * @property {string} name
 * @property {string} label
 * @property {string} origin
 * @property {string} kind
 * @property {boolean} uncontended_seen
 * @property {string[]} unmeasured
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
 * @property {boolean} is_timing so it differs between identical runs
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
 * @property {Source[]} sources
 * @property {Lock[]} locks
 * @property {(Process | Thread | null)[]} owners of cells; null for 0, and for one that is left out
 * @property {number} peak_owner the process whose peak the cells have
 * @property {{parent: number, name: string}[]} segments paths; 0 stands for none
 * @property {Record<'totals' | 'functions' | 'sites' | 'locks', Columns>} reported as the commands give them
 * @property {{nodes: number, pruned: number, cutoff_pct: number, calls: Rows} | null} pruning
 * @property {number[]} edges_ns of the slices of time that cells belong to
 * @property {Cells} events
 * @property {Cells} outer_locks
 * @property {Cells} blocked_by
 * @property {Cells} earlier_heap
 * @property {Cells} heap_shifts
 * @property {Cells} exited_heap
 * @property {Rows & {seen: number}} long_waits the longest first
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
 * @typedef {object} ImageTimeline what is null did not fit
 * @property {number} owner
 * @property {number} first of the intervals that it has
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {Record<string, (number | null)[]> | null} values its part of each series
 * @property {Span[] | null} phases
 * @property {Span[] | null} pauses
 */

/**
 * @typedef {object} Timeline
 * @property {number[]} edges_ns
 * @property {Series[]} series
 * @property {number} tick_ns the interval that it was recorded with
 * @property {number[]} thread_ns how long threads were alive in each interval
 * @property {ImageTimeline[]} images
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
 * @property {number} pid 0 for all processes
 * @property {{name: string, metric: string, share_pct: number}[]} sites
 */

/**
 * @typedef {object} StuckThread
 * @property {number} tid
 * @property {string} name
 * @property {string} waits_for
 * @property {number} wait_ns
 * @property {string[]} holds
 * @property {{name: string, file: string | null, line: number | null}[]} stack
 */

/**
 * @typedef {object} Change a row of `diff`
 * @property {string} name
 * @property {string} kind
 * @property {string} metric
 * @property {number | null} base
 * @property {number | null} new
 * @property {string} verdict
 * @property {boolean} cause
 * @property {string | null} remark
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
 * @property {boolean} has_all_events no filter of the command's left any out
 * @property {{pid: number, threads: StuckThread[]}[]} deadlocks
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
 * @property {{sentence: string, totals: Change[], changes: Change[]} | null} diff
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
 * @property {string | null} condition such as "killed"; empty if all is well, and null if unknown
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
