#include "record/peak.h"

#include "stream/live_file.h"
#include "sys/generation.h"

#include <sys/single_threaded.h>

/* With threads, the error is at most two quanta each plus the slack: under 64 KiB a thread, or
 * under 1% of a larger heap. A quantum that grew with the heap would outlast the heap's size, in a
 * thread that has gone idle. */
enum { QUANTUM_BYTES = 24 * KIB, LEAST_SLACK_BYTES = 16 * KIB, HEAP_FRACTION = 512 };

PER_IMAGE struct peak_epoch peak_epoch;
static PER_IMAGE OWN_CACHE_LINE struct {
    int64_t live_bytes, peak_bytes;
    uint32_t threads;
} heap;

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

void peak_show(void)
{
    live_header->summary.peak_epoch = (uint32_t)LOAD(peak_epoch.word);
    live_header->summary.peak_bytes = (uint64_t)larger(LOAD(heap.peak_bytes), 0);
}

static int64_t add_alone(int64_t change_bytes)
{
    heap.live_bytes += change_bytes;
    if (heap.live_bytes > heap.peak_bytes) {
        heap.peak_bytes = heap.live_bytes;
        peak_epoch.word++;
        peak_show();
    }
    return heap.live_bytes;
}

static int64_t add_shared(int64_t change_bytes, bool exact)
{
    int64_t live_bytes = ADD(heap.live_bytes, change_bytes);
    for (;;) {
        int64_t peak_bytes = LOAD(heap.peak_bytes);
        int64_t slack_bytes = exact ? 0 : larger(LEAST_SLACK_BYTES, peak_bytes / HEAP_FRACTION);
        if (live_bytes <= peak_bytes + slack_bytes)
            return live_bytes;
        if (COMPARE_AND_SET(heap.peak_bytes, peak_bytes, live_bytes))
            break;
    }
    ADD(peak_epoch.word, 1);
    peak_show();
    return live_bytes;
}

void peak_publish(struct heap_balance *balance)
{
    uint32_t threads = LOAD(heap.threads);
    int64_t live_bytes = __libc_single_threaded
                             ? add_alone(balance->unpublished_bytes)
                             : add_shared(balance->unpublished_bytes, threads <= 1);
    balance->unpublished_bytes = 0;
    int64_t quantum_bytes = balance->eager ? 0 : QUANTUM_BYTES;
    int64_t below_peak_bytes = LOAD(heap.peak_bytes) - live_bytes;
    balance->floor_bytes = -quantum_bytes;
    balance->ceiling_bytes =
        threads <= 1 && below_peak_bytes < quantum_bytes ? below_peak_bytes : quantum_bytes;
}

void peak_count_thread(struct heap_balance *balance, bool active)
{
    if (balance->active != active && ADD(heap.threads, active ? 1 : -1) <= 2)
        generation_announce_change();
    balance->active = active;
}

uint64_t peak_live_bytes(void)
{
    return (uint64_t)larger(LOAD(heap.live_bytes), 0);
}

const int64_t *peak_live_bytes_place(void)
{
    return &heap.live_bytes;
}

void peak_restart(uint32_t tick_index, uint64_t *last_bytes, uint64_t *last_epoch)
{
    *last_bytes = (uint64_t)larger(EXCHANGE(heap.peak_bytes, LOAD(heap.live_bytes)), 0);
    *last_epoch = (uint32_t)EXCHANGE(peak_epoch.word, (uint64_t)tick_index << 32 | 1);
}
