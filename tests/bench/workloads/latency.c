/* Times every call that a profiler hooks, in CPU time, and prints the 99th and 99.99th percentiles
 * and the maximum, in ns. Usage: latency stacks|blocks|holes|threads. */
#include "../../programs/answers/team.h"

#include <sys/mman.h>

enum { STACK_BITS = 21, BLOCKS = 2000000, THREADS = 500, TURNS = 2000, MOST_CALLS = 8000000 };

static void *blocks[BLOCKS];
static long *call_ns, calls;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;

#define TIMED(call)                                                                                \
    do {                                                                                           \
        long start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);                                           \
        call;                                                                                      \
        long took_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;                                 \
        call_ns[__atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED)] = took_ns;                        \
    } while (0)

static void churn_once(void)
{
    void *volatile block = NULL;
    TIMED(block = malloc(130));
    TIMED(free(block));
}

SITE void branch(int depth)
{
    if (!depth) {
        churn_once();
        return;
    }
    branch(depth - 1);
    branch(depth - 1);
    __asm__ volatile("");
}

/* Frees in random order, and leaves a block between any two so that they cannot merge. */
static void make_holes(long count)
{
    for (long i = 0; i < count; i++) {
        TIMED(blocks[i] = malloc(130));
        LEAK(1, 16);
    }
    for (long left = count; left > 0; left--) {
        void **chosen = &blocks[random() % left];
        TIMED(free(*chosen));
        *chosen = blocks[left - 1];
    }
}

static void *take_turns(void *unused)
{
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < TURNS; i++) {
        TIMED(pthread_mutex_lock(&mutex));
        churn_once();
        TIMED(pthread_mutex_unlock(&mutex));
    }
    return unused;
}

static int compare_longs(const void *left, const void *right)
{
    return (*(const long *)left > *(const long *)right) -
           (*(const long *)left < *(const long *)right);
}

int main(int argc, char **argv)
{
    call_ns = mmap(NULL, MOST_CALLS * sizeof *call_ns, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    CHECK(argc == 2 && call_ns != MAP_FAILED);
    if (strcmp(argv[1], "stacks") == 0) {
        branch(STACK_BITS);
    } else if (strcmp(argv[1], "blocks") == 0) {
        make_holes(BLOCKS);
    } else if (strcmp(argv[1], "holes") == 0) {
        make_holes(BLOCKS / 4);
        for (calls = 0; calls < 20000; usleep(100))
            churn_once();
    } else {
        pthread_barrier_init(&barrier, NULL, THREADS);
        run_team(THREADS, take_turns);
    }
    qsort(call_ns, calls, sizeof *call_ns, compare_longs);
    printf("ns: %ld %ld %ld\n", call_ns[calls - calls / 100], call_ns[calls - calls / 10000],
           call_ns[calls - 1]);
    return 0;
}
