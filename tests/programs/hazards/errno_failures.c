/* Checks errno and results around successful, failing and zero-size allocation calls.
 * Failures count as nothing, a failed realloc leaves its block live, realloc(p, 0)
 * is only a free, and any other realloc is one allocation of the new size. */
#include "common.h"

enum { MARK = 4321 };
#define ERRNO (*(volatile int *)&errno)
#define EXPECT_ENOMEM(call)                                                                        \
    do {                                                                                           \
        ERRNO = 0;                                                                                 \
        CHECK(!keep(call) && ERRNO == ENOMEM);                                                     \
    } while (0)
static volatile size_t huge = SIZE_MAX / 2, zero = 0;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

SITE void site_errno_kept(void)
{
    REPEAT (10000) {
        ERRNO = MARK;
        void *block = keep(malloc(32));
        CHECK(ERRNO == MARK);
        LOCK_UNLOCK(1, &lock);
        CHECK(ERRNO == MARK);
        free(block);
        CHECK(ERRNO == MARK);
    }
}

SITE void site_failing(void *live)
{
    void *out = &out;
    EXPECT_ENOMEM(malloc(huge));
    EXPECT_ENOMEM(calloc(huge + 2, 2)); /* the product wraps round to 2 */
    EXPECT_ENOMEM(realloc(keep(live), huge));
    EXPECT_ENOMEM(reallocarray(keep(live), huge + 2, 2));
    EXPECT_ENOMEM(aligned_alloc(64, huge - 63));
    CHECK(posix_memalign(&out, zero + 24, 100) == EINVAL && out == &out);
    CHECK(posix_memalign(&out, 64, huge) == ENOMEM && out == &out);
    free(keep(NULL));
    BARRIER();
}

SITE void *site_survivor(void)
{
    return keep(malloc(777));
}
SITE void *site_victim(void)
{
    return keep(malloc(555));
}
SITE void site_realloc_to_zero(void *block)
{
    CHECK(keep(realloc(block, zero)) == NULL);
}
SITE void site_malloc_zero(void)
{
    CHURN(3, zero);
}

SITE void site_realloc_steps(void)
{
    void *block = keep(realloc(keep(NULL), 100));
    block = keep(realloc(block, 300000));
    block = keep(realloc(block, 50));
}

int main(void)
{
    site_errno_kept();
    site_failing(site_survivor());
    site_malloc_zero();
    site_realloc_steps();
    site_realloc_to_zero(site_victim());
    puts("errno and results as expected");
    return 0;
}
