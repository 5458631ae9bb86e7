/* Leaves half a million free chunks in the heap, and goes on allocating for two seconds. Prints the
 * most CPU, in ns, that one malloc and free took. */
#include "../../programs/answers/team.h"

enum { CHUNKS = 500000 };

static void *blocks[CHUNKS];

int main(void)
{
    for (long i = 0; i < CHUNKS; i++) {
        blocks[i] = malloc(130);
        LEAK(1, 16);
    }
    for (long left = CHUNKS; left > 0; left--) {
        void **chosen = &blocks[random() % left];
        free(*chosen);
        *chosen = blocks[left - 1];
    }
    long worst_ns = 0;
    for (long end_ns = now_ns(CLOCK_MONOTONIC) + 2000000000; now_ns(CLOCK_MONOTONIC) < end_ns;) {
        long start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
        CHURN(1, 130);
        long took_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
        worst_ns = took_ns > worst_ns ? took_ns : worst_ns;
        usleep(200);
    }
    printf("%ld\n", worst_ns);
    return 0;
}
