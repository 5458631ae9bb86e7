/* Exercises robust, error-checking, recursive and priority-inheriting mutexes and checks each
 * result. A call is an acquisition when it leaves the caller owning the mutex:
 * EOWNERDEAD and recursive re-entry are; EDEADLK, EBUSY and ENOTRECOVERABLE are not. */
#include "common.h"

static pthread_mutex_t robust, checked, recursive, inheriting;

static void init(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attr;
    pthread_mutexattr_init(&attr);
    CHECK(set(&attr, value) == 0 && pthread_mutex_init(mutex, &attr) == 0);
}

SITE void *site_dying_owner(void *arg)
{
    CHECK(pthread_mutex_lock(&robust) == 0);
    return arg;
}

SITE void site_owner_dead(int repair)
{
    CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD);
    CHECK(!repair || pthread_mutex_consistent(&robust) == 0);
    CHECK(pthread_mutex_unlock(&robust) == 0);
}

SITE void site_unrecoverable(void)
{
    CHECK(pthread_mutex_lock(&robust) == ENOTRECOVERABLE);
}

SITE void site_errorcheck(void)
{
    CHECK(pthread_mutex_lock(&checked) == 0);
    CHECK(pthread_mutex_lock(&checked) == EDEADLK);
    CHECK(pthread_mutex_trylock(&checked) == EBUSY);
    CHECK(pthread_mutex_unlock(&checked) == 0);
    CHECK(pthread_mutex_unlock(&checked) == EPERM);
}

SITE void site_recursive(void)
{
    REPEAT (100)
        CHECK(pthread_mutex_lock(&recursive) == 0);
    CHECK(pthread_mutex_trylock(&recursive) == 0);
    REPEAT (101)
        CHECK(pthread_mutex_unlock(&recursive) == 0);
}

SITE void *site_inheriting(void *arg)
{
    LOCK_UNLOCK(1000, &inheriting);
    return arg;
}

int main(void)
{
    init(&robust, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    init(&checked, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    init(&recursive, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    init(&inheriting, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);

    for (int left = 4; left >= 0; left--) {
        join_thread(start_thread(site_dying_owner, NULL));
        site_owner_dead(left > 0);
    }
    REPEAT (2)
        site_unrecoverable();
    REPEAT (10)
        site_errorcheck();
    site_recursive();
    pthread_t other = start_thread(site_inheriting, NULL);
    site_inheriting(NULL);
    join_thread(other);
    puts("mutex results as expected");
    return 0;
}
