/* Decoded records. include/heaplock/format/trace.h says what each field means. */
#ifndef TRACE_RECORD_H
#define TRACE_RECORD_H

#include "base/text.h"
#include "heaplock/format/counter.h"

#include <stddef.h>

/* Any bytes. When it comes from a reader, a NUL follows them. */
struct text {
    const char *bytes;
    size_t length;
};

#define TEXT_LITERAL(literal) ((struct text){literal, sizeof(literal) - 1})

static inline bool texts_are_equal(struct text a, struct text b)
{
    return a.length == b.length && (!a.length || memcmp(a.bytes, b.bytes, a.length) == 0);
}

struct process_record {
    uint32_t pid, parent_pid;
    uint64_t start_ns, start_unix_ns;
    uint32_t origin, cpus;
    uint64_t interval_ns, sample_bytes, lock_sample_period;
    uint32_t notes;
    struct text host, executable, allocator, arguments;
    uint64_t pid_namespace;
    uint32_t quota_millicpus, sight;
};

struct module_record {
    struct text path, build_id;
    uint64_t file_bytes, mtime_ns;
};

/* Unlike the vDSO, or the stand-in for a damaged record. */
static inline bool module_was_a_file(const struct module_record *module)
{
    return strchr(module->path.bytes, '/');
}

static inline bool module_is_perf_map(const struct module_record *module)
{
    return !module->build_id.length && !module->file_bytes &&
           text_starts_with(module->path.bytes, HL_PERF_MAP_PREFIX) &&
           text_ends_with(module->path.bytes, HL_PERF_MAP_SUFFIX);
}

struct frame_record {
    uint32_t module;
    uint64_t address;
    union {
        uint64_t into_function; /* plus one */
        uint64_t perf_map_bytes;
    };
    struct text symbol;
    uint32_t line;
    struct text file;
};

/* Defines nodes id to id + count - 1. A lost node has frame 0. */
struct nodes_record {
    uint32_t parent;
    uint32_t count;
    const uint32_t *frames;
};

struct segment_record {
    uint32_t parent, name;
};

struct thread_record {
    uint32_t tid;
    uint64_t time_ns;
    struct text name;
    uint32_t pid;
    uint64_t pid_namespace;
    uint32_t serial;
};

struct context_record {
    uint32_t thread, phase, segment;
};

struct lock_record {
    uint32_t kind, origin, place;
    uint64_t offset;
    uint32_t initialiser;
};

struct thread_name_record {
    uint32_t thread;
    struct text name;
};

struct thread_end_record {
    uint32_t thread;
    uint64_t time_ns;
};

struct tick_record {
    uint32_t index;
    uint64_t time_ns, cpu_ns;
    uint32_t threads;
    uint64_t previous_peak_bytes, previous_peak_epoch;
    uint32_t self_timed;
};

/* The ticks are numbered as in the file. */
struct merged_ticks_record {
    uint32_t first_tick, last_tick;
    uint64_t last_ns;
    uint32_t peak_tick, peak_epoch, peak_threads;
};

/* Events from the first of these times to the last, both included, cannot be told apart. */
struct merged_time {
    uint64_t first_ns, last_ns;
};

/* A reader hands a long record over in several parts. A heap counter's HL_HEAP_SINCE_PEAK
 * belongs to `epoch`, and its `extra` is 0, in both reading and writing. */
struct counts_record {
    uint32_t table;
    uint64_t sequence;
    uint32_t first, tick, epoch;
    uint32_t count;
    const struct hl_counter *counters;
};

struct mark_record {
    uint64_t time_ns;
    uint32_t name;
};

struct switch_record {
    uint64_t time_ns;
    uint32_t recording;
};

struct span_record {
    uint32_t context;
    uint64_t start_ns, duration_ns;
};

struct long_wait_record {
    uint32_t context, node, lock;
    uint64_t start_ns, duration_ns;
    uint32_t holder_context, holder_node, traits;
};

struct open_wait_record {
    uint32_t context, node, lock, traits;
    uint64_t address, start_ns;
    uint32_t flags, owner;
    uint64_t seen_ns, retaking_ns;
};

struct held_record {
    uint32_t thread, context, node, lock, traits;
    uint64_t address, start_ns;
};

struct metric_record {
    uint64_t time_ns;
    uint32_t name;
    double value; /* may be infinite or NaN */
};

struct allocator_record {
    uint64_t time_ns, used_bytes, held_bytes;
};

struct trim_record {
    uint64_t time_ns;
    uint32_t supported;
};

struct launch_record {
    uint64_t time_ns;
    uint32_t pid;
    struct text path;
    uint32_t failed, obstacle;
};

struct peak_rss_record {
    uint64_t high_water_bytes, own_bytes;
};

struct sample_record {
    uint32_t serial; /* unchecked: the capture may have no such image */
    uint64_t time_ns, cpu_ns, rss_bytes;
    uint32_t threads, flags;
    struct peak_rss_record peak;
    uint64_t merged_thread_ns;
};

struct command_record {
    uint64_t time_ns;
    uint32_t command;
    struct text name;
};

struct exit_record {
    uint64_t time_ns;
    uint32_t pid, wait_status;
    uint64_t cpu_ns, pid_namespace;
};

struct run_record {
    uint64_t time_ns;
    uint32_t notes;
    struct text arguments;
};

struct stall_record {
    uint64_t start_ns, end_ns; /* the end is UINT64_MAX if `record` has not come back */
};

/* In these, serials and the images' ids are unchecked. */
struct memory_record {
    uint32_t serial;
    uint64_t time_ns;
    struct peak_rss_record peak;
    uint64_t parts[HL_MEMORY_PARTS];
    uint64_t live_bytes_plus_one, mapped_bytes;
    uint32_t lists_all;
};

static inline uint64_t memory_record_rss_bytes(const struct memory_record *memory)
{
    uint64_t sum = 0;
    for (int part = 0; part < HL_MEMORY_PARTS; part++)
        sum += memory->parts[part];
    return sum;
}

struct resident_record {
    uint32_t serial;
    uint64_t time_ns;
    uint32_t context, node;
    uint64_t bytes;
};

struct combined_rss_record {
    uint64_t time_ns, bytes;
};

struct leak_check_record {
    uint32_t serial;
    uint64_t time_ns;
    uint32_t outcome, flags;
    uint64_t held_ns;
};

struct lost_record {
    uint32_t serial, context, node, size_class, is_direct, leader_node;
    uint64_t allocs, bytes;
};

struct sampling_record {
    uint64_t time_ns;
    uint32_t method;
    uint64_t period_ns;
    uint32_t flags, refusal_errno, paranoid, unsampled_node;
};

struct stack_sample_record {
    uint32_t thread, node, flags;
    uint32_t segment; /* unchecked */
    uint32_t system_call;
    uint64_t time_ns, span_ns;
    uint32_t count;
    uint64_t total_ns, merged_each_ns;
};

/* The samples lie evenly over the record's span. These three need a count above 0. */
static inline uint64_t stack_sample_time_ns(const struct stack_sample_record *record,
                                            uint32_t index)
{
    return record->time_ns + (index ? record->span_ns / (record->count - 1) * index : 0);
}

static inline uint64_t stack_sample_ns(const struct stack_sample_record *record, uint32_t index)
{
    return record->total_ns / record->count + (index < record->total_ns % record->count);
}

/* What one sample stood for as it was taken. */
static inline uint64_t stack_sample_each_ns(const struct stack_sample_record *record)
{
    return record->merged_each_ns ?: record->total_ns / record->count;
}

/* The time between two looks at blocked threads, if the record shows that; else 0. */
static inline uint64_t stack_sample_round_ns(const struct stack_sample_record *record)
{
    return record->flags & HL_STACK_BLOCKED && record->count > 1 ? stack_sample_each_ns(record) : 0;
}

struct record {
    enum hl_record_tag tag;
    uint32_t id; /* what a definition defines; for NODES the first */
    bool lost;   /* a stand-in for a damaged record: see reader.h */
    union {
        uint32_t next_ids[HL_ID_SPACES]; /* SYNC */
        struct process_record process;
        struct module_record module;
        struct frame_record frame;
        struct nodes_record nodes;
        struct text name;
        struct segment_record segment;
        struct thread_record thread;
        struct context_record context;
        struct lock_record lock;
        struct thread_name_record thread_name;
        struct thread_end_record thread_end;
        struct tick_record tick;
        struct merged_ticks_record merged_ticks;
        struct merged_time merged_events;
        struct counts_record counts; /* also of TABLE_WRITTEN, with no counters */
        struct mark_record mark;
        struct switch_record switched;
        struct span_record span;
        struct long_wait_record long_wait;
        struct metric_record metric;
        struct allocator_record allocator;
        struct trim_record trim;
        struct launch_record launch;
        struct sample_record sample;
        struct hl_summary summary;
        struct open_wait_record open_wait;
        struct held_record held;
        struct command_record command;
        struct exit_record exit;
        struct run_record run;
        struct stall_record stall;
        struct peak_rss_record peak_rss;
        struct memory_record memory;
        struct resident_record resident;
        struct combined_rss_record combined_rss;
        struct leak_check_record leak_check;
        struct lost_record lost_blocks;
        struct sampling_record sampling;
        struct stack_sample_record stack_sample;
    };
};

typedef VEC(struct record) record_list;

#endif
