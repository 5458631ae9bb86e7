/* In the phase "second", trim frees the 300,000 bytes that it had and keeps 1,000, while gather
 * keeps 30,000. */
#include "../hazards/common.h"

#include <heaplock/heaplock.h>

static void *held;

SITE void trim(int is_first)
{
    free(held);
    if (is_first)
        held = keep(malloc(300000));
    else
        held = keep(calloc(1, 1000));
    BARRIER();
}

SITE void gather(void)
{
    LEAK(1, 30000);
}

int main(void)
{
    heaplock_mark("first");
    trim(1);
    heaplock_mark("second");
    trim(0);
    gather();
    BARRIER();
}
