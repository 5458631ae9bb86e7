/* Allocates at every edge of a process's and a thread's life: constructors, atexit,
 * static and thread_local destructors, and all four rounds of a pthread key destructor.
 * Everything is counted, and blocks freed during shutdown are not leaks. */
#include "common.h"

extern "C" int lifecycle_lib_ready(void);
static pthread_key_t key;

SITE void *site_static_ctor(void)
{
    return keep(malloc(1200));
}
SITE void site_static_dtor(void)
{
    CHURN(3, 13);
}
SITE void site_atexit(void)
{
    CHURN(4, 14);
}
SITE void site_thread_local_dtor(void)
{
    CHURN(5, 15);
}
SITE void site_key_dtor(void)
{
    CHURN(6, 16);
}

static struct Global {
    void *block = site_static_ctor();
    ~Global()
    {
        free(block);
        site_static_dtor();
    }
} global;

struct PerThread {
    ~PerThread()
    {
        site_thread_local_dtor();
    }
};

static void key_dtor(void *rounds_left)
{
    site_key_dtor();
    pthread_setspecific(key, (void *)((uintptr_t)rounds_left - 1));
}

static void *worker(void *arg)
{
    thread_local PerThread state;
    keep(&state);
    pthread_setspecific(key, (void *)4);
    return arg;
}

int main()
{
    CHECK(lifecycle_lib_ready());
    CHECK(atexit(site_atexit) == 0 && pthread_key_create(&key, key_dtor) == 0);
    REPEAT (10)
        join_thread(start_thread(worker, nullptr));
    puts("main done");
    return 0;
}
