/* Allocates under 40 and under 10,000 recursive frames. The innermost frames are always kept
 * and shallow stacks afterwards are unharmed. Reaching the root of the deep stack
 * takes a profiler that has no depth limit or keeps both ends. */
#include "common.h"

SITE void site_leaf(void)
{
    CHURN(20, 112);
}

static NOINLINE void descend(int depth)
{
    if (depth == 0)
        site_leaf();
    else
        descend(depth - 1);
    BARRIER();
}

SITE void site_deep_root(void)
{
    descend(10000);
    BARRIER();
}
SITE void site_shallow_root(void)
{
    descend(40);
    BARRIER();
}

int main(void)
{
    site_shallow_root();
    site_deep_root();
    site_shallow_root();
    puts("returned from 10000 frames");
    return 0;
}
