/* Uses the public header and links nothing. Right profile: phase "warmup" has 300 allocations
 * in handle, phase "steady" 7, and segment "rebuild" 40. The program prints what the calling
 * thread's counters saw during "steady": "7 allocs, 700 bytes", or "not profiled". */
#include "../hazards/common.h"
#include <heaplock/heaplock.h>

SITE void handle(int allocations)
{
    CHURN(allocations, 100);
}

int main(void)
{
    struct heaplock_counts before, after;
    heaplock_mark("warmup");
    handle(300);

    heaplock_mark("steady");
    bool profiled = heaplock_thread_counts(&before);
    handle(7);
    heaplock_thread_counts(&after);

    heaplock_mark("shutdown");
    heaplock_segment_begin("rebuild");
    handle(40);
    heaplock_segment_end();

    if (profiled)
        printf("%d allocs, %d bytes\n", (int)(after.allocs - before.allocs),
               (int)(after.bytes - before.bytes));
    else
        puts("not profiled");
    return 0;
}
