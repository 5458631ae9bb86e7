/* Replaces only the basic operator new and delete. The standard has the array, nothrow and
 * sized forms forward to those two, so preloaded versions must forward as well.
 * The replacements see all 300 calls, and each is one allocation. */
#include "common.h"
#include <new>

static int news, deletes;

NOINLINE void *operator new(size_t size)
{
    news++;
    return keep(malloc(size));
}

NOINLINE void operator delete(void *block) noexcept
{
    deletes++;
    free(block);
}

SITE void site_forwarded()
{
    REPEAT (100) {
        operator delete (keep(operator new(40)), size_t{40});
        operator delete[](keep(operator new[](60)));
        operator delete(keep(operator new(80, std::nothrow)), std::nothrow);
    }
    BARRIER();
}

int main()
{
    news = deletes = 0;
    site_forwarded();
    printf("%d news, %d deletes\n", news, deletes);
    return 0;
}
