/* Eight threads each hold 10,000 blocks of 1,000 bytes at one moment, and less at every other.
 * Right peak: 80,000,000 bytes, all in site_hold. */
#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 8, BLOCKS = 10000 };

static pthread_barrier_t all_holding;

static void *site_hold(void *unused)
{
    void *volatile blocks[BLOCKS];
    for (int round = 1; round <= 3; round++) {
        int count = round == 2 ? BLOCKS : BLOCKS / 2;
        for (int i = 0; i < count; i++)
            blocks[i] = malloc(1000);
        pthread_barrier_wait(&all_holding);
        for (int i = 0; i < count; i++)
            free(blocks[i]);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_holding, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, site_hold, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
