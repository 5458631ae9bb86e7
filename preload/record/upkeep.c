#include "record/upkeep.h"

#include "record/allocator.h"
#include "record/contention.h"
#include "record/delays.h"
#include "record/residency.h"
#include "record/thread_list.h"
#include "stream/stream.h"
#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/options.h"
#include "sys/recorder_lock.h"
#include "sys/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/single_threaded.h>

enum {
    MEASURE_EVERY_MS = 500,
    MEASURE_STEP_NS = 200000, /* a large heap takes a step in each of several ticks */
    OVERDUE_MS = 2000,
    URGENT_BACKLOG = 32,
};

/* Only the thread that has claimed it may use the rest. */
static PER_IMAGE struct {
    bool claimed;
    uint32_t tick;
    uint64_t due_ns;
    struct timeline_queue records;
} measuring;
static PER_IMAGE uint32_t trims_claimed;

static void put(enum hl_record_tag tag, const uint64_t *fields, size_t count)
{
    timeline_put(&measuring.records, tag, fields, count);
}

/* With other threads running, opening a file could change the descriptor numbers they get. */
static void sample_process(uint64_t now_ns)
{
    char sizes[96];
    if (control_is_supervised(control_word()) || !__libc_single_threaded ||
        !text_read_file("/proc/self/statm", sizes, sizeof sizes) || !strchr(sizes, ' '))
        return;
    uint64_t rss_bytes = strtoull(strchr(sizes, ' '), NULL, 10) * PAGE_BYTES;
    put(HL_RECORD_SAMPLE,
        FIELDS(live_header->serial, now_ns, clock_read_ns(CLOCK_PROCESS_CPUTIME_ID),
               rss_bytes - min_u64(rss_bytes, live_header->own_bytes), 1, 0));
}

static void measure(uint64_t start_ns, uint64_t deadline_ns)
{
    struct residency found;
    if (!residency_measure(deadline_ns, &found))
        return;
    put(HL_RECORD_ALLOCATOR, FIELDS(start_ns, found.live_bytes, found.heap_bytes));
    STORE(live_header->own_bytes, found.own_bytes);
    sample_process(start_ns);
    STORE(measuring.due_ns, start_ns + MEASURE_EVERY_MS * MILLISECOND_NS);
}

/* Also settles the waits for locks that have seen no unlock since, as in a condition wait. */
static bool measure_if_due(struct thread *thread)
{
    uint32_t tick_index = thread->tick;
    if (LOAD(measuring.tick) >= tick_index)
        return false;
    uint64_t start_ns = clock_now_ns();
    if (start_ns < LOAD(measuring.due_ns) && !LOAD(measuring.records.count))
        return false;
    uint64_t mask = signals_block(); /* a handler that never returned would keep the claim */
    bool is_mine = !EXCHANGE(measuring.claimed, true);
    if (is_mine) {
        int saved_errno = errno;
        STORE(measuring.tick, tick_index);
        timeline_flush(&measuring.records);
        if (start_ns >= measuring.due_ns) {
            measure(start_ns, start_ns + MEASURE_STEP_NS);
            contention_settle_next(thread);
        }
        STORE(measuring.claimed, false);
        delays_note_work(start_ns);
        errno = saved_errno;
    }
    signals_restore(mask);
    return is_mine;
}

static void trim(struct thread *thread, uint32_t asked)
{
    thread->trimming = true;
    bool supported = allocator_trim();
    thread->trimming = false;
    if (recorder_lock()) {
        stream_put(HL_RECORD_TRIM, FIELDS(clock_now_ns(), supported), NULL);
        recorder_unlock();
    }
    if (!EXCHANGE(measuring.claimed, true)) {
        residency_restart();
        measure(clock_now_ns(), UINT64_MAX);
        STORE(measuring.claimed, false);
    }
    STORE(live_header->trims_done, asked);
}

void upkeep_trim(struct thread *thread)
{
    if (local.serving || thread != local.thread)
        return;
    thread->attention &= ~(uint32_t)ATTEND_TRIM;
    uint32_t asked = LOAD(control->trims);
    if (asked == LOAD(live_header->trims_done) || EXCHANGE(trims_claimed, asked) == asked)
        return;
    int saved_errno = errno;
    uint64_t mask = signals_block(), start_ns = clock_now_ns();
    trim(thread, asked);
    delays_note_work(start_ns);
    signals_restore(mask);
    errno = saved_errno;
}

bool upkeep_compress(void)
{
    if (!stream_backlog())
        return false;
    uint64_t start_ns = clock_now_ns();
    bool has_more = stream_compress_some();
    delays_note_work(start_ns);
    return has_more;
}

void upkeep_run(struct thread *thread)
{
    if (local.serving || thread != local.thread)
        return;
    bool is_overdue =
        (thread->tick - thread->upkeep_tick) * options.interval_ns >= OVERDUE_MS * MILLISECOND_NS;
    if (thread->hold_count && !is_overdue) {
        if (stream_backlog() >= URGENT_BACKLOG)
            upkeep_compress();
        return;
    }
    timeline_flush(&thread->timeline);
    if (measure_if_due(thread) || counters_flush_some(&thread->counters) || upkeep_compress() ||
        counters_flush_orphan() || contention_settle_leftovers(thread))
        return;
    thread_list_check_name(thread);
    thread->attention &= ~(uint32_t)ATTEND_UPKEEP;
}
