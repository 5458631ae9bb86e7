/* `inner`, which is inlined in `outer`, makes 10 allocations, and `exported` 5. */
#include <stdlib.h>

static void *volatile kept;

static inline __attribute__((always_inline)) void inner(void)
{
    kept = malloc(100);
}

static __attribute__((noinline)) void outer(void)
{
    for (int i = 0; i < 10; i++)
        inner();
}

__attribute__((noinline)) void exported(void)
{
    for (int i = 0; i < 5; i++)
        kept = malloc(200);
}

int main(void)
{
    outer();
    exported();
    return 0;
}
