/* Four threads on one arena pass blocks through a shared slot and realloc and free each
 * other's, so an address is handed out again the moment it is released. If events are
 * ordered wrongly across threads, false leaks appear or the real ones vanish. */
#include "common.h"
#include <malloc.h>
#include <stdatomic.h>

enum { THREADS = 4, ROUNDS = 10000, SIZE = 2000 }; /* too large for the per-thread cache */
static _Atomic(void *) slot;
static pthread_barrier_t go;

SITE void *site_publish(void)
{
    return keep(malloc(SIZE));
}
SITE void *site_regrow(void *block)
{
    return keep(realloc(block, 2 * SIZE));
}
SITE void site_real_leak(void)
{
    LEAK(1, SIZE);
}

static void *worker(void *arg)
{
    pthread_barrier_wait(&go);
    for (int i = 0; i < ROUNDS; i++) {
        free(site_regrow(atomic_exchange(&slot, site_publish())));
        if (i % 20 == 0)
            site_real_leak();
    }
    return arg;
}

int main(void)
{
    pthread_t threads[THREADS];
    mallopt(M_ARENA_MAX, 1);
    pthread_barrier_init(&go, NULL, THREADS);
    slot = site_publish();
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(worker, NULL);
    for (int i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    free(slot);
    puts("blocks exchanged");
    return 0;
}
