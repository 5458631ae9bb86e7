/* The live file, PID.SERIAL.live: whatever an image has recorded and not yet put in a chunk.
 * The recorder works directly in this mapping, so a crash loses nothing. presence.h says how to
 * tell whether the image still runs.
 *
 * To read one while it changes:
 *   1. Copy each table, and keep the copy if its sequence is the same afterwards.
 *   2. Copy each stage, and keep the copy if its position is the same afterwards. Repeat if the
 *      copies leave a gap among themselves, or if `areas_end` has grown.
 *   3. Read `trace_end`, and the chunks up to it; then the stages that lie past their position.
 *   4. Add the tables' counters that those records do not hold: none if the table has a COUNTS
 *      record with a later sequence, otherwise the ones after those with the same sequence.
 *      If they are a tick ahead of the records, that tick began at `due_tick_ns`.
 *   5. Of the threads' states, which are copied before step 1, keep the waits whose serial is still
 *      the same. All those went on together.
 * Sealing appends 3 to 5 as chunks, then SUMMARY and an END chunk, and removes this file. */
#ifndef HEAPLOCK_FORMAT_LIVE_H
#define HEAPLOCK_FORMAT_LIVE_H

#include "layout.h"
#include "presence.h"

#define HL_LIVE_MAGIC "HLLIVE\r\n"
#define HL_LIVE_SUFFIX ".live"

enum { HL_LIVE_FIRST_AREA = 512, HL_LIVE_FIRST_AREA_V1 = 256, HL_LIVE_ALIGNMENT = 64 };

struct hl_live_header {
    char magic[8]; /* written last: zeros mean the image is only starting */
    uint32_t version;
    uint32_t serial;
    uint64_t trace_end;       /* bytes of the trace file in use; the rest is a sparse reserve */
    uint64_t areas_end;       /* bytes of this file in use */
    uint64_t own_bytes;       /* the recorder's estimate of its own resident memory */
    uint32_t generation_seen; /* of the control page: the commands this image has acted on */
    uint32_t recording;       /* 0 while paused */
    uint32_t trims_done;      /* the control page's `trims` when last acted on */
    uint32_t tick;            /* the current one */
    uint64_t due_tick_ns; /* when the next tick began, if tables have it before the stream does */
    struct hl_summary summary;
    struct hl_presence presence; /* not in version 1, nor is the rest */
    uint64_t cycles_ratio;       /* as in control.h */
    uint64_t cycles_origin_ns;   /* the time of cycle 0, as of this tick; it may wrap */
    struct hl_layout layout;
    uint64_t handover_offset; /* of the area that handover.h describes, or 0 */
};

_Static_assert(sizeof(struct hl_live_header) <= HL_LIVE_FIRST_AREA, "the header must fit");

enum hl_area_type {
    HL_AREA_PADDING = 1,
    HL_AREA_STAGE = 2,
    HL_AREA_TABLE = 3,
    HL_AREA_THREAD = 4,
    HL_AREA_HANDOVER = 5,
};

/* Areas lie end to end from HL_LIVE_FIRST_AREA to `areas_end`. */
struct hl_area {
    uint32_t type;
    uint32_t bytes; /* with its header; a multiple of HL_LIVE_ALIGNMENT */
};

/* Whole records waiting to become one chunk. */
struct hl_stage {
    struct hl_area area;
    uint64_t position; /* as in the chunk it will become; set after `used` is zeroed */
    uint64_t used;
    uint8_t records[];
};

enum { HL_MAX_HOLDS = 48, HL_MAX_TAKEN = 8, HL_RELEASE_SLOTS = 13, HL_SEGMENT_TURNS = 127 };

/* A lock that a thread holds, or waits for. */
struct hl_hold {
    const void *lock;
    uint64_t key; /* of its LOCK counter */
    uint32_t group, weight;
    uint64_t start_cycles; /* of an untimed hold: up to a kernel tick early */
    uint16_t counter_hint;
    uint32_t untimed_stamp; /* the kernel tick in which it began; 0 if it is timed */
};

/* From this time on, a thread was in this segment path. */
struct hl_segment_turn {
    uint64_t time_ns, segment;
};

/* What a thread holds and waits for now. Each list ends at its first null lock. */
struct hl_thread_state {
    struct hl_area area;
    uint32_t thread, tid;
    uint32_t wait_serial; /* odd while the thread waits, and the fields up to `owner_tid` are set */
    uint32_t wait_flags;  /* hl_wait_flag bits */
    const void *awaited, *condition; /* a condition wait has its mutex and then its variable */
    uint64_t wait_key, wait_start_cycles;
    uint32_t wait_group;
    uint32_t owner_tid; /* of the awaited mutex as the wait began, or 0 */
    /* When it last unlocked what another thread waited for, by hl_release_slot. */
    uint64_t released_cycles[HL_RELEASE_SLOTS];
    /* Its last signal that found a sleeper, and how many had then been woken and not returned. */
    const void *signalled;
    uint64_t signal_cycles, signal_backlog;
    const void *taken[HL_MAX_TAKEN];    /* wait-only locks, newest first */
    struct hl_hold holds[HL_MAX_HOLDS]; /* outermost first */

    /* For a sampler, which comes a moment after its sample. */
    uint64_t python_state; /* its PyThreadState when it last had a Python stack, or 0 */
    uint64_t turn_count;   /* raised after each is written */
    struct hl_segment_turn turns[HL_SEGMENT_TURNS]; /* a ring */
};

static inline size_t hl_release_slot(const void *lock)
{
    return (uintptr_t)lock / sizeof lock % HL_RELEASE_SLOTS;
}

_Static_assert(sizeof(struct hl_thread_state) % HL_LIVE_ALIGNMENT == 0, "it must be a whole area");

/* A counter of this kind only ends the ones before it, and has their tick and epoch. So a thread
 * moves on to a new tick without writing to the stream, and writes a large table a piece at a time.
 * Not in version 1. */
enum { HL_COUNTER_DIVIDER = 15 };
enum hl_divider_value { HL_DIVIDER_TICK, HL_DIVIDER_EPOCH };

/* One thread's counters. `tick` and `epoch` are those of the ones after the last divider. Emptying
 * sets `used` to 0, then raises `sequence`. */
struct hl_table {
    struct hl_area area;
    uint32_t id;
    uint32_t used;
    uint64_t sequence;
    uint32_t tick;
    uint32_t epoch;
    uint64_t reserved[4];
    struct hl_counter counters[];
};

/* Counters of one tick, from index `first` up to `end`. */
struct hl_table_part {
    uint32_t first, end, tick, epoch;
};

/* The part that begins at `first`. The next begins one past its end. */
static inline struct hl_table_part hl_table_part(const struct hl_table *table, uint32_t first)
{
    for (uint32_t end = first; end < table->used; end++) {
        const struct hl_counter *counter = &table->counters[end];
        if (hl_key_kind(counter->key) == HL_COUNTER_DIVIDER)
            return (struct hl_table_part){first, end, (uint32_t)counter->values[HL_DIVIDER_TICK],
                                          (uint32_t)counter->values[HL_DIVIDER_EPOCH]};
    }
    return (struct hl_table_part){first, table->used, table->tick, table->epoch};
}

#endif
