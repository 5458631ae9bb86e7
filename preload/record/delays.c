#include "record/delays.h"

#include "record/thread.h"
#include "stream/live_file.h"
#include "sys/clock.h"

static THREAD_LOCAL bool is_holding;

void delays_set_holding(bool holding)
{
    is_holding = holding;
}

static void note(uint64_t *sum_ns, uint64_t delay_ns)
{
    struct hl_delay *delay = &live_header->summary.delay;
    ADD(*sum_ns, delay_ns);
    if (is_holding || (thread_peek() && local.thread->hold_count))
        ADD(delay->holding_ns, delay_ns);
    for (uint64_t longest_ns = 0; delay_ns > (longest_ns = LOAD(delay->longest_ns));)
        COMPARE_AND_SET(delay->longest_ns, longest_ns, delay_ns);
}

void delays_note_wait(uint64_t wait_ns)
{
    if (live_header)
        note(&live_header->summary.delay.waited_ns, wait_ns);
}

void delays_note_work(uint64_t start_ns)
{
    note(&live_header->summary.delay.worked_ns, clock_now_ns() - start_ns);
}
