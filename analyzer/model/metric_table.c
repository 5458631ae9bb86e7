#include "model/metric.h"

const struct metric_info metric_table[METRIC_COUNT] = {
    [METRIC_ALLOCS] =
        {"allocs", "allocs", UNIT_COUNT, METRIC_FLOW, .sampled = true, .base = METRIC_ALLOCS,
         .explanation = "Successful allocations. A realloc counts as a free and one allocation."},
    [METRIC_BYTES] =
        {"bytes", "bytes", UNIT_BYTES, METRIC_FLOW, .sampled = true, .base = METRIC_BYTES,
         .explanation =
             "Bytes requested by all allocations, whether or not they were freed later."},
    [METRIC_LEAKED_BYTES] = {"leaked_bytes", "leaked", UNIT_BYTES, METRIC_LEVEL, .sampled = true,
                             .base = METRIC_LEAKED_BYTES,
                             .explanation = "Bytes still allocated when the process ended."},
    [METRIC_PEAK_BYTES] = {"peak_bytes", "peak", UNIT_BYTES, METRIC_LEVEL, .sampled = true,
                           .base = METRIC_PEAK_BYTES,
                           .explanation = "The most bytes live at once in any one process. For a "
                                          "function, its part of that peak."},
    [METRIC_TEMPORARY_ALLOCS] = {"temporary_allocs", "temporary", UNIT_COUNT, METRIC_FLOW,
                                 .sampled = true, .base = METRIC_TEMPORARY_ALLOCS,
                                 .explanation = "Allocations freed before the same thread "
                                                "allocated again. A reused buffer avoids them."},
    [METRIC_ALLOC_SHARE_PCT] =
        {"alloc_share_pct", "alloc share", UNIT_PERCENT, METRIC_LEVEL, .sampled = true,
         .base = METRIC_BYTES,
         .explanation = "Bytes as a percentage of all bytes in the selected processes and time."},
    [METRIC_ACQUISITIONS] = {"acquisitions", "acquisitions", UNIT_COUNT, METRIC_FLOW,
                             .about_locks = true, .sampled = true, .base = METRIC_ACQUISITIONS,
                             .explanation =
                                 "Successful lock calls, whether or not they had to wait."},
    [METRIC_CONTENDED] = {"contended", "contended", UNIT_COUNT, METRIC_FLOW, .about_locks = true,
                          .timing = true, .base = METRIC_CONTENDED,
                          .explanation = "Acquisitions that had to wait for another thread."},
    [METRIC_WAIT_NS] = {"wait_ns", "wait", UNIT_NS, METRIC_FLOW, .about_locks = true,
                        .timing = true, .base = METRIC_WAIT_NS,
                        .explanation = "Time blocked on locks, summed over threads. Idling on a "
                                       "condition variable is not included."},
    [METRIC_WAIT_P50_NS] =
        {"wait_p50_ns", "p50 wait", UNIT_NS, METRIC_STATISTIC, .about_locks = true, .timing = true,
         .sampled = true, .base = METRIC_WAIT_NS,
         .explanation =
             "Half of all acquisitions waited no longer than this. Uncontended ones count as 0."},
    [METRIC_WAIT_P95_NS] =
        {"wait_p95_ns", "p95 wait", UNIT_NS, METRIC_STATISTIC, .about_locks = true, .timing = true,
         .sampled = true, .base = METRIC_WAIT_NS,
         .explanation =
             "95% of all acquisitions waited no longer than this. Uncontended ones count as 0."},
    [METRIC_WAIT_P99_NS] =
        {"wait_p99_ns", "p99 wait", UNIT_NS, METRIC_STATISTIC, .about_locks = true, .timing = true,
         .sampled = true, .base = METRIC_WAIT_NS,
         .explanation =
             "99% of all acquisitions waited no longer than this. Uncontended ones count as 0."},
    [METRIC_WAIT_MAX_NS] = {"wait_max_ns", "max wait", UNIT_NS, METRIC_STATISTIC,
                            .about_locks = true, .timing = true, .base = METRIC_WAIT_NS,
                            .explanation = "The longest wait of any one acquisition."},
    [METRIC_CONTENDED_WAIT_P95_NS] =
        {"contended_wait_p95_ns", "contended p95", UNIT_NS, METRIC_STATISTIC, .about_locks = true,
         .timing = true, .base = METRIC_WAIT_NS,
         .explanation = "95% of the acquisitions that had to wait waited no longer than this."},
    [METRIC_HOLD_NS] = {"hold_ns", "held", UNIT_NS, METRIC_FLOW, .about_locks = true,
                        .timing = true, .sampled = true, .base = METRIC_HOLD_NS,
                        .explanation = "Time that locks were held, less time in condition waits."},
    [METRIC_CAUSED_WAIT_NS] =
        {"caused_wait_ns", "caused wait", UNIT_NS, METRIC_FLOW, .about_locks = true, .timing = true,
         .base = METRIC_CAUSED_WAIT_NS,
         .explanation = "Other threads' wait, charged to the code that held the lock meanwhile."},
    [METRIC_LOCKED_ALLOCS] =
        {"locked_allocs", "locked allocs", UNIT_COUNT, METRIC_FLOW, .sampled = true,
         .base = METRIC_LOCKED_ALLOCS,
         .explanation = "Allocations made while the thread held a lock, which lengthen the hold."},
    [METRIC_LOCKED_BYTES] = {"locked_bytes", "locked bytes", UNIT_BYTES, METRIC_FLOW,
                             .sampled = true, .base = METRIC_LOCKED_BYTES,
                             .explanation = "Bytes requested while the thread held a lock."},
    [METRIC_LEAKED_ALLOCS] = {"leaked_allocs", "leaked blocks", UNIT_COUNT, METRIC_LEVEL,
                              .sampled = true, .base = METRIC_LEAKED_ALLOCS,
                              .explanation = "Blocks still allocated when the process ended."},
    [METRIC_GROWTH_BYTES] =
        {"growth_bytes", "growth", UNIT_BYTES, METRIC_FLOW, .sampled = true,
         .base = METRIC_GROWTH_BYTES,
         .explanation =
             "Bytes allocated less bytes freed in the selected time. Negative if the heap shrank."},
    [METRIC_REALLOCS] = {"reallocs", "reallocs", UNIT_COUNT, METRIC_FLOW, .sampled = true,
                         .base = METRIC_REALLOCS,
                         .explanation = "Allocations that resized an existing block."},
    [METRIC_FAILED_TRIES] = {"failed_tries", "failed tries", UNIT_COUNT, METRIC_FLOW,
                             .about_locks = true, .timing = true, .base = METRIC_FAILED_TRIES,
                             .explanation = "Trylock calls that found the lock taken."},
    [METRIC_TIMEOUTS] =
        {"timeouts", "timeouts", UNIT_COUNT, METRIC_FLOW, .about_locks = true, .timing = true,
         .base = METRIC_TIMEOUTS,
         .explanation =
             "Timed lock calls that gave up. Their time counts as wait, but not in percentiles."},
    [METRIC_IDLE_NS] = {"idle_ns", "idle", UNIT_NS, METRIC_FLOW, .about_locks = true,
                        .timing = true, .base = METRIC_IDLE_NS,
                        .explanation =
                            "Time waiting on condition variables. This is idling, not contention."},
};
