/* Allocation churn: each thread keeps 400 live blocks of 16..1039 bytes and
 * replaces one at random per step, through 256 distinct stacks about 20 deep.
 * Usage: churn THREADS STEPS_PER_THREAD. site_churn allocates once per step. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

enum { WORKING_SET = 400, BURST = 16, PATH_BITS = 8, TRUNK_DEPTH = 8, MAX_THREADS = 256 };

typedef struct {
    uint64_t random;
    uint64_t bytes;
    void *blocks[WORKING_SET];
} worker;

static long steps;

static uint64_t next_random(worker *w)
{
    w->random ^= w->random << 13;
    w->random ^= w->random >> 7;
    w->random ^= w->random << 17;
    return w->random;
}

FRAME static void site_churn(worker *w)
{
    uint64_t r = next_random(w);
    size_t slot = r % WORKING_SET, size = 16 + (r >> 32) % 1024;
    free(w->blocks[slot]);
    w->blocks[slot] = malloc(size);
    w->bytes += size;
}

static void left(worker *w, unsigned path, int depth);
static void right(worker *w, unsigned path, int depth);

static inline __attribute__((always_inline)) void descend(worker *w, unsigned path, int depth)
{
    if (depth == 0) {
        for (int i = 0; i < BURST; i++)
            site_churn(w);
    } else {
        (path & 1 ? left : right)(w, path >> 1, depth - 1);
    }
    KEEP_FRAME();
}

FRAME static void left(worker *w, unsigned path, int depth)
{
    descend(w, path, depth);
}
FRAME static void right(worker *w, unsigned path, int depth)
{
    descend(w, path, depth);
}

FRAME static void trunk(worker *w, int depth)
{
    if (depth > 0) {
        trunk(w, depth - 1);
    } else {
        for (long done = 0; done < steps; done += BURST)
            descend(w, (unsigned)next_random(w), PATH_BITS);
    }
    KEEP_FRAME();
}

static void *run(void *arg)
{
    worker *w = arg;
    trunk(w, TRUNK_DEPTH);
    for (int i = 0; i < WORKING_SET; i++)
        free(w->blocks[i]);
    return NULL;
}

int main(int argc, char **argv)
{
    static worker workers[MAX_THREADS];
    pthread_t ids[MAX_THREADS];
    int threads = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
    steps = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (threads < 1 || threads > MAX_THREADS || steps < 1 || steps % BURST) {
        fprintf(stderr, "usage: churn THREADS STEPS_PER_THREAD (a multiple of %d)\n", BURST);
        return 2;
    }
    for (int i = 0; i < threads; i++) {
        workers[i].random = 0x9e3779b97f4a7c15u * (uint64_t)(i + 1);
        pthread_create(&ids[i], NULL, run, &workers[i]);
    }
    uint64_t bytes = 0;
    for (int i = 0; i < threads; i++) {
        pthread_join(ids[i], NULL);
        bytes += workers[i].bytes;
    }
    printf("allocs %ld bytes %llu\n", threads * steps, (unsigned long long)bytes);
    return 0;
}
