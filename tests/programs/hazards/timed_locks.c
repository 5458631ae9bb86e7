/* Runs the try, timed and clock forms of mutex and rwlock locking, first on free locks and
 * then on locks another thread holds. Only successes are acquisitions, and each
 * timeout lasts until its deadline on the clock it was given. */
#include "common.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static int has_passed(clockid_t clock, struct timespec t)
{
    struct timespec now = ms_from_now(clock, 0);
    return now.tv_sec > t.tv_sec || (now.tv_sec == t.tv_sec && now.tv_nsec >= t.tv_nsec);
}

#define ATTEMPT(clock, call, release, refusal)                                                     \
    do {                                                                                           \
        struct timespec due = ms_from_now(clock, 10);                                              \
        int result = call;                                                                         \
        CHECK(result == (held ? refusal : 0));                                                     \
        CHECK(result != ETIMEDOUT || has_passed(clock, due));                                      \
        CHECK(result != 0 || release == 0);                                                        \
    } while (0)
#define MUTEX(clock, call, refusal) ATTEMPT(clock, call, pthread_mutex_unlock(&mutex), refusal)
#define RWLOCK(clock, call, refusal) ATTEMPT(clock, call, pthread_rwlock_unlock(&rwlock), refusal)

static void mutex_forms(int held)
{
    MUTEX(CLOCK_REALTIME, pthread_mutex_trylock(&mutex), EBUSY);
    MUTEX(CLOCK_REALTIME, pthread_mutex_timedlock(&mutex, &due), ETIMEDOUT);
    MUTEX(CLOCK_MONOTONIC, pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &due), ETIMEDOUT);
}

static void rwlock_forms(int held)
{
    RWLOCK(CLOCK_REALTIME, pthread_rwlock_tryrdlock(&rwlock), EBUSY);
    RWLOCK(CLOCK_REALTIME, pthread_rwlock_trywrlock(&rwlock), EBUSY);
    RWLOCK(CLOCK_REALTIME, pthread_rwlock_timedrdlock(&rwlock, &due), ETIMEDOUT);
    RWLOCK(CLOCK_REALTIME, pthread_rwlock_timedwrlock(&rwlock, &due), ETIMEDOUT);
    RWLOCK(CLOCK_MONOTONIC, pthread_rwlock_clockrdlock(&rwlock, CLOCK_MONOTONIC, &due), ETIMEDOUT);
    RWLOCK(CLOCK_MONOTONIC, pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, &due), ETIMEDOUT);
}

SITE void site_mutex_free(void)
{
    REPEAT (10)
        mutex_forms(0);
    BARRIER();
}
SITE void site_rwlock_free(void)
{
    REPEAT (10)
        rwlock_forms(0);
    BARRIER();
}

SITE void *site_refused(void *arg)
{
    mutex_forms(1);
    rwlock_forms(1);
    return keep(arg);
}

SITE void site_holder(void)
{
    CHECK(pthread_mutex_lock(&mutex) == 0 && pthread_rwlock_wrlock(&rwlock) == 0);
}

int main(void)
{
    site_mutex_free();
    site_rwlock_free();
    site_holder();
    join_thread(start_thread(site_refused, NULL));
    CHECK(pthread_rwlock_unlock(&rwlock) == 0 && pthread_mutex_unlock(&mutex) == 0);
    puts("deadlines honoured");
    return 0;
}
