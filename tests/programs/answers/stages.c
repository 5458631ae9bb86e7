/* Phase "fill" allocates 1,000 blocks of 10,000 bytes, "idle" allocates nothing, "empty" frees them
 * all, and "after" allocates and frees 500 bytes. */
#include "../hazards/common.h"
#include <heaplock/heaplock.h>

enum { BLOCKS = 1000 };

static void *blocks[BLOCKS];

SITE void site_fill(void)
{
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = keep(malloc(10000));
}

int main(void)
{
    heaplock_mark("fill");
    site_fill();
    heaplock_mark("idle");
    heaplock_mark("empty");
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
    heaplock_mark("after");
    CHURN(1, 500);
    return 0;
}
