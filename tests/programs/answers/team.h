/* Runs many threads at once, and times them. */
#ifndef ANSWERS_TEAM_H
#define ANSWERS_TEAM_H

#include "../hazards/common.h"

static inline long now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline long timed_sleep_ns(long us)
{
    long start_ns = now_ns(CLOCK_MONOTONIC);
    usleep((useconds_t)us);
    return now_ns(CLOCK_MONOTONIC) - start_ns;
}

/* Until another thread is inside glibc's call for a mutex that this one holds. */
static inline void await_mutex_waiter(pthread_mutex_t *mutex)
{
    while (__atomic_load_n(&mutex->__data.__lock, __ATOMIC_SEQ_CST) != 2)
        usleep(100);
}

/* Each is given its index, and a small stack. */
static inline void run_team(long count, void *(*body)(void *))
{
    pthread_t *threads = (pthread_t *)calloc(count, sizeof *threads);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &small, body, (void *)i) == 0);
    for (long i = 0; i < count; i++)
        join_thread(threads[i]);
    free(threads);
}

#endif
