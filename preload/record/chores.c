#include "record/chores.h"

#include "record/allocator.h"
#include "record/shadow.h"
#include "stream/stream.h"
#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/memory.h"
#include "sys/recorder_lock.h"
#include "sys/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/single_threaded.h>

/* Measuring walks glibc's free lists, which can be long, so it gets 1/200 of the time at most. */
enum { MEASURE_EVERY_MS = 500, MEASURE_TIME_FRACTION = 200 };

static PER_IMAGE uint64_t next_measure_ns;
static PER_IMAGE uint32_t trims_claimed;

static void put(enum hl_record_tag tag, const uint64_t *fields, size_t count)
{
    if (recorder_lock()) {
        stream_put(tag, fields, count, NULL);
        recorder_unlock();
    }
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

static void measure(void)
{
    uint64_t start_ns = clock_now_ns();
    STORE(live_header->own_bytes, memory_resident_bytes() + shadow_resident_bytes());
    sample_process(start_ns);
    uint64_t cost_ns = clock_now_ns() - start_ns;
    STORE(next_measure_ns,
          start_ns + max_u64(MEASURE_EVERY_MS * MILLISECOND_NS, cost_ns * MEASURE_TIME_FRACTION));
}

static void trim_if_asked(void)
{
    uint32_t asked = LOAD(control->trims);
    if (asked == LOAD(live_header->trims_done) || EXCHANGE(trims_claimed, asked) == asked)
        return;
    bool supported = allocator_trim();
    put(HL_RECORD_TRIM, FIELDS(clock_now_ns(), supported));
    measure();
    STORE(live_header->trims_done, asked);
}

void chores_run(struct thread *thread)
{
    if (local.serving || thread != local.thread)
        return;
    thread->attention &= ~(uint32_t)ATTEND_CHORES;
    int saved_errno = errno;
    uint64_t mask = signals_block();
    thread->doing_chores = true;
    trim_if_asked();
    uint64_t due_ns = LOAD(next_measure_ns);
    if (thread->tick && clock_now_ns() >= due_ns &&
        COMPARE_AND_SET(next_measure_ns, due_ns, UINT64_MAX))
        measure();
    thread->doing_chores = false;
    signals_restore(mask);
    errno = saved_errno;
}

void chores_compress(struct thread *thread)
{
    if (thread->hold_count || thread != local.thread)
        return;
    thread->attention &= ~(uint32_t)ATTEND_COMPRESSION;
    stream_compress();
}
