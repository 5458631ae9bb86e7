/* The profile in memory: what a filter selects from one or more captures, merged and symbolised.
 * See load.h for making one. The profile owns all its strings, which may hold any bytes but NUL.
 *
 * Ids index the vectors. In `functions`, `locations` and `nodes`, item 0 stands for the root,
 * "(no stack)". In `locks`, item 0 stands for locks that could not be told apart. */
#ifndef MODEL_PROFILE_H
#define MODEL_PROFILE_H

#include "model/compact_tally.h"
#include "model/filter.h"
#include "model/lock_kind.h"
#include "model/metric.h"
#include "model/process.h"

/* Functions are merged by name, across modules, processes and captures. */
struct function {
    const char *name;
    const char *short_name;  /* by base/short_names.h, and like no other function's */
    const char *module;      /* path of the first module it was seen in, or "" */
    const char *module_name; /* its file's, or the one that a program was run as */
    bool unnamed;            /* module+0xOFFSET or a pseudo-frame */
    bool wrapper;            /* not code a user would change: operator new, std::, libc, xmalloc */
    /* Events whose site it is; a wrapper's are its caller's. See node_owner and function_total. */
    struct tally self;
};

/* A line of a function. */
struct location {
    uint32_t function;
    uint32_t line;          /* 0 if unknown */
    const char *file;       /* null if unknown */
    bool inlined;           /* into the location of the parent node */
    uint32_t into_function; /* bytes from its start to the call, in a function without a name */
    const char *other_name; /* that patterns match too: see survey/function_names.h; or null */
};

/* A node of the call tree, and so a stack. A parent's id is below its children's. The tree also
 * has stacks that only the holder side of a pair refers to. */
struct node {
    uint32_t parent;
    uint32_t location;
};

/* The events whose whole stack is `node`. */
struct stack {
    uint32_t node;
    uint32_t site; /* the innermost node of it that is not a wrapper's */
    struct compact_tally tally;
};

/* What one stack did with one lock: took it, waited, caused waits, or allocated under it. */
struct lock_use {
    uint32_t lock, node;
    struct tally tally;
};

/* Time that one stack waited for a lock while another held it. Filters select the waiter. */
struct lock_pair {
    uint32_t lock, waiter_node, holder_node;
    uint64_t wait_ns;
};

/* A group of locks, merged by name. */
struct lock {
    const char *name, *short_name;
    const char
        *origin; /* "global", "initialised", "allocated", "first used", "runtime", "unknown" */
    uint32_t origin_node; /* the stack that the name comes from; 0 for a global */
    enum hl_lock_kind kind;
    struct tally tally; /* its allocations are those made while it was held. May be empty. */
    struct tally read_side, write_side; /* an rwlock's acquisitions, waits and holds */
    struct tally other_waits;           /* its other_wait_ns again, as contended acquisitions */
    int64_t open_waits;                 /* threads that still waited for it at the end */
    int64_t untimed_waits;              /* the same, where the recorder did not say since when */
};

/* A thread in a cycle of waits. Each waits for the next one of its cycle, and the last for the
 * first. */
struct deadlocked_thread {
    uint32_t cycle;  /* the same for the threads of one deadlock, which lie together */
    uint32_t thread; /* index in `threads` */
    uint32_t node, awaited_lock;
    uint64_t wait_ns;
    VEC(uint32_t) holds;
};

/* Lock events inside the allocator while it served one size class. */
struct class_lock {
    uint32_t size_class, lock;
    struct tally tally;
};

struct phase {
    const char *name;
    uint64_t duration_ns;
    struct tally tally; /* with the peak that --phase gives: older blocks included */
};

/* Merged by name. A segment's tally includes the segments nested in it. */
struct segment {
    const char *name;
    uint64_t runs, duration_ns;
    struct tally tally;
};

struct tripwire_hit {
    uint32_t node;
    uint64_t allocs, bytes, contended;
};

struct system_call {
    const char *name;
    struct tally tally; /* of the time blocked in it */
};

/* Of record --cpu, in the selected processes and time. Pairs are of CPU time, then blocked time. */
struct sample_facts {
    uint64_t period_ns; /* the longest of any capture; 0 if none was sampled */
    uint64_t round_ns;  /* the longest that a sample of a blocked thread stands for */
    uint64_t all_ns[2]; /* whatever else is selected; the next are parts of it */
    uint64_t unsampled_ns[2];
    uint64_t unplaced_ns[2];  /* left out by the filter, which might take it if more were known */
    uint64_t stackless_ns[2]; /* selected, but with a stack that is not known in full */
    uint64_t lacking_python_ns, lacking_segment_ns;
    uint64_t own_ns[2]; /* the recorder's, and in no other figure */
    bool has_kernel_stacks;
};

struct profile_capture {
    const char *path;
    const char *command;       /* what was recorded */
    uint64_t start_ns, end_ns; /* of the whole run, on its own monotonic clock */
    uint64_t start_unix_ns;
    uint64_t from_ns, to_ns;   /* the selected range on that clock; 0 and UINT64_MAX if open */
    bool from_named, to_named; /* a mark or snapshot, which starts a tick even in a stall */
    bool is_widened;           /* the range cut into merged time, and now holds all of that */
};

struct limitation {
    const char *id;   /* such as "killed", "running", "paused", "sampled", "damaged" */
    const char *text; /* what happened, what it means for the figures, and what to do */
    bool loss;        /* makes the profile incomplete */
};

/* A pattern that matched nothing in the selected processes. Also listed as a limitation. */
struct unmatched_pattern {
    enum selector selector;
    const char *pattern;
    const char *text; /* a whole message, with the nearest names */
};

struct profile {
    VEC(struct profile_capture) captures;
    VEC(struct process) processes;
    VEC(struct stall) stalls;
    VEC(struct thread) threads;
    VEC(struct phase) phases;     /* in order of first use; all of them, whatever the filter */
    VEC(struct segment) segments; /* likewise */

    VEC(struct function) functions;
    VEC(struct location) locations;
    VEC(struct node) nodes;
    VEC(struct stack) stacks; /* only the nodes that have events, in no order */

    VEC(struct lock) locks;
    VEC(struct lock_use) lock_uses;
    VEC(struct lock_pair) lock_pairs;
    VEC(struct lock_pair) waker_pairs; /* the same for other_wait_ns, with the waker as holder */
    VEC(struct deadlocked_thread)
    deadlocked; /* of the selected processes, whatever else is selected */
    struct tally size_classes[HL_SIZE_CLASSES]; /* allocations, and locking in the allocator */
    VEC(struct class_lock) class_locks;
    VEC(struct tripwire_hit) tripwire_hits;
    VEC(struct system_call) system_calls;
    struct sample_facts samples;

    struct tally totals;
    int64_t rises[TALLY_SUMS]; /* the sums over those stacks where they are positive */
    uint64_t all_bytes;      /* in the selected processes, phases and range: 100% of alloc share */
    uint64_t duration_ns;    /* of those, summed over captures */
    uint64_t recorded_ns;    /* the same less pauses: the divisor of rates */
    uint64_t segment_runs;   /* runs of the segments that --segment selects */
    uint32_t peak_process;   /* the one whose peak is in the totals, if that is above 0 */
    size_t process_count;    /* selected ones; the images of one process count once */
    const char *hidden_heap; /* why a selected process's heap is in no figure; else null */
    const char
        *hidden_locks; /* why some of a selected process's locks are in no figure; else null */
    bool is_of_whole_processes; /* the filter leaves out none of their events */
    const char *unresolved;     /* why the selected range has no figures at all; else null */
    const char *widened;        /* why its figures are those of a wider range; else null */
    bool unmeasured[METRIC_COUNT];
    const char *partial[METRIC_COUNT]; /* why it was measured in only some processes; else null */
    uint64_t combined_rss_bytes; /* the most of all processes at once, shared pages counted once; 0
                                    if unknown */
    uint64_t sample_bytes, lock_sample_period; /* the largest of any process; 0 if exact */
    bool has_untimed_holds;                    /* so hold_ns is partly estimated */
    /* How many different estimates a sampled peak is the highest of: one for each process, and one
     * more whenever a sample that stands for other blocks is freed. */
    double peak_candidates;

    bool complete;
    VEC(struct limitation) limitations;
    VEC(struct unmatched_pattern) unmatched;
    const char *selection; /* filter_describe of the filter */

    struct profile_index *index; /* private to the model */
};

void profile_free(struct profile *profile);

static inline const struct location *node_location(const struct profile *profile, uint32_t node)
{
    return &profile->locations.items[profile->nodes.items[node].location];
}

static inline uint32_t node_function_id(const struct profile *profile, uint32_t node)
{
    return node_location(profile, node)->function;
}

static inline const struct function *node_function(const struct profile *profile, uint32_t node)
{
    return &profile->functions.items[node_function_id(profile, node)];
}

static inline uint32_t node_parent(const struct profile *profile, uint32_t node)
{
    return profile->nodes.items[node].parent;
}

/* The events whose stack passes through it, once each. May be empty. The first call sums them for
 * every function, so the load must have ended. */
const struct tally *function_total(const struct profile *profile, const struct function *function);

/* The sums of that for one function, which may be null. It is quicker if no other is needed. */
struct tally function_total_sums(const struct profile *profile, const struct function *function);

static inline int64_t stack_sum(const struct stack *stack, enum tally_sum sum)
{
    return compact_tally_sum(&stack->tally, sum);
}

/* As metric_value. */
double stack_metric_value(const struct profile *profile, const struct stack *stack,
                          enum metric metric);

/* The innermost node of a stack that is not a wrapper's. In a stack of nothing but the runtime's
 * code, the innermost that is not an allocator or a lock. */
uint32_t node_site(const struct profile *profile, uint32_t node);

/* As node_owner. */
static inline uint32_t stack_owner(const struct stack *stack, enum metric metric)
{
    return metric_table[metric].is_of_innermost ? stack->node : stack->site;
}

/* The node whose function has a stack's amount of the metric as its `self`. */
static inline uint32_t node_owner(const struct profile *profile, uint32_t node, enum metric metric)
{
    return metric_table[metric].is_of_innermost ? node : node_site(profile, node);
}

/* Its parent, but for a script's function the next frame that is not the interpreter's; or 0. */
uint32_t node_caller(const struct profile *profile, uint32_t node);

/* The stall that a time is strictly inside, or null. */
const struct stall *process_stall_at(const struct profile *profile, const struct process *process,
                                     uint64_t time_ns);

/* The process whose peak is in the totals; null if that is 0 or was not measured. */
const struct process *profile_peak_process(const struct profile *profile);

/* Marks every metric as unmeasured, but those of record --cpu. */
void profile_keep_only_samples(struct profile *profile);

/* Whether any selected process was, for lost blocks. */
bool profile_was_searched(const struct profile *profile);
bool process_measures(const struct process *process, enum metric metric);
/* NAN for what is not known of this process. */
double process_metric_value(const struct profile *profile, const struct process *process,
                            enum metric metric);

/* By exact name; null if there is none. */
const struct function *profile_find_function(const struct profile *profile, const char *name);

/* "file.c:12", else the module's name, else "". Allocated. */
char *location_text(const struct profile *profile, const struct location *location);

/* NAN for what is not known of this lock, or of any one lock. */
double lock_metric_value(const struct profile *profile, const struct lock *lock,
                         enum metric metric);

static inline bool lock_is_seen_uncontended(const struct lock *lock)
{
    return !lock_kind_is_wait_only(lock->kind) && !lock->tally.sums[SUM_WAIT_ONLY_ACQUISITIONS];
}

/* "exit", "exec", "killed", "running" or "unknown". */
/* Whether threads or forked workers shared the work, so that counts may depend on scheduling. */
bool profile_is_threaded(const struct profile *profile);
/* Whether any selected process was. */
bool profile_was_attached(const struct profile *profile);
const char *process_ending_name(enum process_ending ending);

/* The least and greatest size in a class. */
uint64_t size_class_min(unsigned size_class);
uint64_t size_class_max(unsigned size_class);

#endif
