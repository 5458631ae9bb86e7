/* Library for lifecycle. Being a direct dependency, it is set up before a preloaded
 * library and torn down after it. Its block lives from one to the other: no leak. */
#include "common.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *block;

SITE void site_library_ctor(void)
{
    LOCK_UNLOCK(1, &lock);
    block = keep(malloc(1700));
}

SITE void site_library_dtor(void)
{
    LOCK_UNLOCK(1, &lock);
    free(block);
    CHURN(7, 18);
}

__attribute__((constructor)) static void on_load(void)
{
    site_library_ctor();
}
__attribute__((destructor)) static void on_unload(void)
{
    site_library_dtor();
}

int lifecycle_lib_ready(void)
{
    return block != NULL;
}
