/* The metric table: the one definition of each metric, in the order that output lists them. The
 * fields are those of struct metric_info in metric.h.
 *
 * Whoever includes this file defines the three kinds of row:
 *   SUMMED(NAME, ...)         has a sum in every tally, SUM_NAME, which tally_add_counter feeds
 *   WITH_VARIANCE(NAME, ...)  the same, with a sampling variance beside it
 *   DERIVED(NAME, BASE, ...)  is worked out from a tally, and split among callers by BASE */

/* clang-format off */
WITH_VARIANCE(ALLOCS, "allocs", "allocs", UNIT_COUNT, DOMAIN_HEAP, METRIC_FLOW,
    .sampled = true, .unmeasured = IF_LOCK_AND_SAMPLED,
    .help = "Successful allocations. A realloc counts as a free and one allocation.")
WITH_VARIANCE(BYTES, "bytes", "bytes", UNIT_BYTES, DOMAIN_HEAP, METRIC_FLOW,
    .sampled = true, .unmeasured = IF_LOCK_AND_SAMPLED,
    .help = "Bytes requested by all allocations, whether or not they were freed later.")
WITH_VARIANCE(LEAKED_BYTES, "leaked_bytes", "live at exit", UNIT_BYTES, DOMAIN_HEAP, METRIC_LEVEL,
    .short_names = {"leaked", "leaks"}, .sampled = true, .unmeasured = IF_RANGE | IF_LOCK,
    .help = "Bytes still allocated when the process ended, whether it could reach them or not.")
WITH_VARIANCE(PEAK_BYTES, "peak_bytes", "peak", UNIT_BYTES, DOMAIN_HEAP, METRIC_LEVEL,
    .short_names = {"peak"}, .formula = FORMULA_PEAK, .sampled = true, .unmeasured = IF_LOCK,
    .help = "The most bytes live at once in any one process. For a function, its part of that "
            "peak.")
SUMMED(TEMPORARY_ALLOCS, "temporary_allocs", "temporary", UNIT_COUNT, DOMAIN_HEAP, METRIC_FLOW,
    .short_names = {"temporary"}, .sampled = true, .unmeasured = IF_LOCK,
    .help = "Allocations freed before the same thread allocated again. A reused buffer avoids "
            "them.")
DERIVED(ALLOC_SHARE_PCT, BYTES, "alloc_share_pct", "alloc share", UNIT_PERCENT, DOMAIN_HEAP,
    METRIC_LEVEL, .short_names = {"share"}, .formula = FORMULA_SHARE, .sampled = true,
    .unmeasured = IF_LOCK_AND_SAMPLED,
    .help = "Bytes as a percentage of all bytes in the selected processes and time.")
SUMMED(ACQUISITIONS, "acquisitions", "acquisitions", UNIT_COUNT, DOMAIN_LOCKS, METRIC_FLOW,
    .sampled = true,
    .help = "Successful lock calls, whether or not they had to wait.")
SUMMED(CONTENDED, "contended", "contended", UNIT_COUNT, DOMAIN_LOCKS, METRIC_FLOW,
    .timing = true,
    .help = "Acquisitions that had to wait for another thread.")
SUMMED(WAIT_NS, "wait_ns", "wait", UNIT_NS, DOMAIN_LOCKS, METRIC_FLOW,
    .timing = true,
    .help = "Time spent waiting for locks of every kind, summed over threads. A condition wait "
            "counts only while it retakes its mutex.")
DERIVED(WAIT_P50_NS, WAIT_NS, "wait_p50_ns", "p50 wait", UNIT_NS, DOMAIN_LOCKS, METRIC_STATISTIC,
    .short_names = {"p50"}, .formula = FORMULA_PERCENTILE, .percent = 50,
    .among = METRIC_ACQUISITIONS, .timing = true, .sampled = true,
    .help = "Half of all acquisitions waited no longer than this. Uncontended ones count as 0.")
DERIVED(WAIT_P95_NS, WAIT_NS, "wait_p95_ns", "p95 wait", UNIT_NS, DOMAIN_LOCKS, METRIC_STATISTIC,
    .short_names = {"p95"}, .formula = FORMULA_PERCENTILE, .percent = 95,
    .among = METRIC_ACQUISITIONS, .timing = true, .sampled = true,
    .help = "95% of all acquisitions waited no longer than this. Uncontended ones count as 0.")
DERIVED(WAIT_P99_NS, WAIT_NS, "wait_p99_ns", "p99 wait", UNIT_NS, DOMAIN_LOCKS, METRIC_STATISTIC,
    .short_names = {"p99"}, .formula = FORMULA_PERCENTILE, .percent = 99,
    .among = METRIC_ACQUISITIONS, .timing = true, .sampled = true,
    .help = "99% of all acquisitions waited no longer than this. Uncontended ones count as 0.")
DERIVED(WAIT_MAX_NS, WAIT_NS, "wait_max_ns", "max wait", UNIT_NS, DOMAIN_LOCKS, METRIC_STATISTIC,
    .formula = FORMULA_PERCENTILE, .percent = 100, .among = METRIC_CONTENDED, .timing = true,
    .help = "The longest wait of any one acquisition.")
DERIVED(CONTENDED_WAIT_P95_NS, WAIT_NS, "contended_wait_p95_ns", "contended p95", UNIT_NS,
    DOMAIN_LOCKS, METRIC_STATISTIC,
    .formula = FORMULA_PERCENTILE, .percent = 95, .among = METRIC_CONTENDED, .timing = true,
    .help = "95% of the acquisitions that had to wait waited no longer than this.")
SUMMED(HOLD_NS, "hold_ns", "held", UNIT_NS, DOMAIN_LOCKS, METRIC_FLOW,
    .timing = true, .sampled = true, .unmeasured = IF_WAIT_ONLY,
    .help = "Time that locks were held, less time in condition waits.")
SUMMED(CAUSED_WAIT_NS, "caused_wait_ns", "caused wait", UNIT_NS, DOMAIN_LOCKS, METRIC_FLOW,
    .timing = true,
    .help = "Other threads' wait, charged to the code that held the lock meanwhile.")
SUMMED(LOCKED_ALLOCS, "locked_allocs", "locked allocs", UNIT_COUNT, DOMAIN_HEAP, METRIC_FLOW,
    .sampled = true, .unmeasured = IF_SAMPLED,
    .help = "Allocations made while the thread held a lock, which lengthen the hold.")
SUMMED(LOCKED_BYTES, "locked_bytes", "locked bytes", UNIT_BYTES, DOMAIN_HEAP, METRIC_FLOW,
    .sampled = true, .unmeasured = IF_SAMPLED,
    .help = "Bytes requested while the thread held a lock.")
WITH_VARIANCE(LEAKED_ALLOCS, "leaked_allocs", "blocks at exit", UNIT_COUNT, DOMAIN_HEAP,
    METRIC_LEVEL, .sampled = true, .unmeasured = IF_RANGE | IF_LOCK,
    .help = "Blocks still allocated when the process ended.")
WITH_VARIANCE(GROWTH_BYTES, "growth_bytes", "growth", UNIT_BYTES, DOMAIN_HEAP, METRIC_FLOW,
    .short_names = {"growth"}, .formula = FORMULA_SIGNED_SUM, .sampled = true,
    .unmeasured = IF_LOCK,
    .help = "Bytes allocated less bytes freed in the selected time. Negative if the heap shrank.")
SUMMED(REALLOCS, "reallocs", "reallocs", UNIT_COUNT, DOMAIN_HEAP, METRIC_FLOW,
    .sampled = true, .unmeasured = IF_LOCK_AND_SAMPLED,
    .help = "Allocations that resized an existing block.")
SUMMED(FAILED_TRIES, "failed_tries", "failed tries", UNIT_COUNT, DOMAIN_LOCKS, METRIC_FLOW,
    .timing = true, .unmeasured = IF_WAIT_ONLY,
    .help = "Trylock calls that found the lock taken.")
SUMMED(TIMEOUTS, "timeouts", "timeouts", UNIT_COUNT, DOMAIN_LOCKS, METRIC_FLOW,
    .timing = true,
    .help = "Timed lock calls that gave up. Their time counts as wait, but not in percentiles.")
SUMMED(IDLE_NS, "idle_ns", "idle", UNIT_NS, DOMAIN_LOCKS, METRIC_FLOW,
    .timing = true,
    .help = "Time waiting for work: on a condition until it is signalled, on a channel, or parked. "
            "This is not contention.")
SUMMED(OTHER_WAIT_NS, "other_wait_ns", "other wait", UNIT_NS, DOMAIN_LOCKS, METRIC_FLOW,
    .timing = true, .unmeasured = IF_BLOCKING_UNSEEN,
    .help = "Time blocked on a semaphore, futex or barrier that is not known to be either a lock "
            "or idling. --lock-fn makes it a lock's.")
SUMMED(WAIT_ONLY_ACQUISITIONS, "wait_only_acquisitions", "wait-only", UNIT_COUNT, DOMAIN_LOCKS,
    METRIC_FLOW, .timing = true, .unmeasured = IF_BLOCKING_UNSEEN,
    .help = "Acquisitions of locks that are seen only when they make a thread wait. With any of "
            "these, percentiles of all acquisitions are upper bounds.")
SUMMED(LOST_BYTES, "lost_bytes", "lost", UNIT_BYTES, DOMAIN_HEAP, METRIC_LEVEL,
    .short_names = {"lost"}, .unmeasured = IF_RANGE | IF_LOCK | IF_UNSEARCHED,
    .help = "The part of leaked_bytes that no pointer reaches, or only those in lost blocks. It "
            "takes record --leak-check, or ctl leak-check.")
SUMMED(LOST_ALLOCS, "lost_allocs", "lost blocks", UNIT_COUNT, DOMAIN_HEAP, METRIC_LEVEL,
    .unmeasured = IF_RANGE | IF_LOCK | IF_UNSEARCHED,
    .help = "The blocks that make up lost_bytes.")
SUMMED(DIRECTLY_LOST_BYTES, "directly_lost_bytes", "directly lost", UNIT_BYTES, DOMAIN_HEAP,
    METRIC_LEVEL, .unmeasured = IF_RANGE | IF_LOCK | IF_UNSEARCHED,
    .help = "The part of lost_bytes that does not hang from another lost block. Fix these first.")
SUMMED(MAPPED_BYTES, "mapped_bytes", "mapped", UNIT_BYTES, DOMAIN_MAPPINGS, METRIC_FLOW,
    .short_names = {"mapped"}, .unmeasured = IF_LOCK | IF_MAPPINGS_UNSEEN,
    .help = "Bytes mapped by the program's own mmap, mremap and sbrk calls, touched or not. The "
            "allocator's and the loader's are left out.")
SUMMED(MAPPED_LIVE_BYTES, "mapped_live_bytes", "still mapped", UNIT_BYTES, DOMAIN_MAPPINGS,
    METRIC_LEVEL, .short_names = {"mapped_live"},
    .unmeasured = IF_RANGE | IF_LOCK | IF_MAPPINGS_UNSEEN,
    .help = "The part of mapped_bytes that was still mapped when the process ended.")
SUMMED(MAPPED_RESIDENT_BYTES, "mapped_resident_bytes", "mapped in RAM", UNIT_BYTES, DOMAIN_MAPPINGS,
    METRIC_LEVEL, .short_names = {"resident", "mapped_resident"}, .timing = true,
    .unmeasured = IF_RANGE | IF_LOCK | IF_RSS_UNSPLIT,
    .help = "What was in RAM of the program's mappings, at each process's highest RSS that was "
            "split into parts.")
SUMMED(MAPPED_GROWTH_BYTES, "mapped_growth_bytes", "resident growth", UNIT_BYTES, DOMAIN_MAPPINGS,
    METRIC_FLOW, .short_names = {"mapped_growth"}, .formula = FORMULA_SIGNED_SUM, .timing = true,
    .unmeasured = IF_LOCK | IF_RSS_UNSPLIT,
    .help = "How much more of the program's mappings came to be in RAM in the selected time.")
WITH_VARIANCE(CPU_NS, "cpu_ns", "CPU", UNIT_NS, DOMAIN_SAMPLES, METRIC_FLOW,
    .timing = true, .sampled = true, .is_of_innermost = true,
    .unmeasured = IF_LOCK | IF_SIZE | IF_CPU_UNSAMPLED,
    .help = "Time on a CPU, without the profiler's own. This and the next four are estimated from "
            "the samples of record --cpu.")
SUMMED(ALLOC_CPU_NS, "alloc_cpu_ns", "allocator CPU", UNIT_NS, DOMAIN_SAMPLES, METRIC_FLOW,
    .timing = true, .sampled = true, .part_of = METRIC_CPU_NS,
    .unmeasured = IF_LOCK | IF_SIZE | IF_CPU_UNSAMPLED,
    .help = "The part of cpu_ns inside malloc, free and the like: what doing without those calls "
            "could save.")
SUMMED(KERNEL_CPU_NS, "kernel_cpu_ns", "kernel CPU", UNIT_NS, DOMAIN_SAMPLES, METRIC_FLOW,
    .timing = true, .sampled = true, .part_of = METRIC_CPU_NS,
    .unmeasured = IF_LOCK | IF_SIZE | IF_CPU_UNSAMPLED,
    .help = "The part of cpu_ns in the kernel. An ordinary user's samples do not show which code "
            "asked for it.")
WITH_VARIANCE(BLOCKED_NS, "blocked_ns", "blocked", UNIT_NS, DOMAIN_SAMPLES, METRIC_FLOW,
    .timing = true, .sampled = true, .is_of_innermost = true,
    .unmeasured = IF_LOCK | IF_SIZE | IF_BLOCKED_UNSAMPLED,
    .help = "Time that threads were blocked for any reason: locks, sleep, I/O. Waiting for a CPU "
            "is not included.")
SUMMED(UNHOOKED_FUTEX_NS, "unhooked_futex_ns", "unhooked futex", UNIT_NS, DOMAIN_SAMPLES,
    METRIC_FLOW, .short_names = {"unhooked"}, .timing = true, .sampled = true,
    .part_of = METRIC_BLOCKED_NS, .unmeasured = IF_LOCK | IF_SIZE | IF_BLOCKED_UNSAMPLED,
    .help = "The part of blocked_ns in futex waits that no hook timed, so that it is missing from "
            "wait_ns, idle_ns and other_wait_ns.")
/* clang-format on */

#undef SUMMED
#undef WITH_VARIANCE
#undef DERIVED
