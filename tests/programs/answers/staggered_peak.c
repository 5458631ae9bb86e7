/* 100 threads start one by one beside a heap of 256 MiB. Each takes 1 MB, in blocks too small to be
 * noticed alone, and then idles. With "race", two more threads pass 16 MB blocks to each other
 * until the end. Prints the least and the most that the peak can have been. */
#include "team.h"
#include <semaphore.h>
#include <stdatomic.h>

enum { THREADS = 100, BLOCKS = 1000, BLOCK_BYTES = 1000, PASSED_BYTES = 16000000, PASSES = 5000 };

static sem_t filled;
static pthread_barrier_t end;
static void *_Atomic passed;

static void *fill(void *unused)
{
    LEAK(BLOCKS, BLOCK_BYTES);
    sem_post(&filled);
    pthread_barrier_wait(&end);
    return unused;
}

static void *pass(void *unused)
{
    REPEAT (PASSES)
        free(atomic_exchange(&passed, malloc(PASSED_BYTES)));
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    long least_bytes = (1L << 28) + (long)THREADS * BLOCKS * BLOCK_BYTES;
    void *base = keep(malloc(1L << 28));
    sem_init(&filled, 0, 0);
    pthread_barrier_init(&end, NULL, THREADS + 1);
    REPEAT (THREADS) {
        start_thread(fill, NULL);
        sem_wait(&filled);
    }
    if (argc > 1)
        run_team(2, pass);
    free(base);
    printf("%ld %ld\n", least_bytes + (argc > 1 ? 2L * PASSED_BYTES : 0),
           least_bytes + (argc > 1 ? 3L * PASSED_BYTES : 0));
    pthread_barrier_wait(&end);
    return 0;
}
