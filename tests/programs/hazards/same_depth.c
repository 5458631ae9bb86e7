/* Three callers with identical frames take turns reaching one leaf through a shared chain of
 * 1 or 24 frames, so the leaf's stack pointer and nearest return addresses never tell
 * them apart. The profile splits the events between them as 4 : 2 : 1. */
#include "common.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uintptr_t leaf_frame;

SITE void site_shared_leaf(void)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    CHECK(leaf_frame == 0 || leaf_frame == frame);
    leaf_frame = frame;
    CHURN(1, 64);
    LOCK_UNLOCK(1, &lock);
}

static NOINLINE void chain(int depth)
{
    if (depth == 1)
        site_shared_leaf();
    else
        chain(depth - 1);
    BARRIER();
}

SITE void site_caller_a(int depth)
{
    chain(depth);
    BARRIER();
}
SITE void site_caller_b(int depth)
{
    chain(depth);
    BARRIER();
}
SITE void site_caller_c(int depth)
{
    chain(depth);
    BARRIER();
}

static NOINLINE void take_turns(int depth)
{
    static void (*const order[7])(int) = {site_caller_a, site_caller_b, site_caller_a,
                                          site_caller_c, site_caller_a, site_caller_a,
                                          site_caller_b};
    leaf_frame = 0;
    for (int i = 0; i < 7 * 500; i++)
        order[i % 7](depth);
    BARRIER();
}

int main(void)
{
    take_turns(1);
    take_turns(24);
    puts("same leaf frame for every caller");
    return 0;
}
