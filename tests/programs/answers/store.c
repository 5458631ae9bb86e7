/* One store behind one mutex, updated by three callers.
 * Right profile: store_update has 1000 acquisitions of store_lock and 1000 allocations of
 * STATE_BYTES, all made with the lock held, inside the inlined function reduce. By default
 * that is 22.0% of all bytes. Callers: tag_stream 70%, frame_pipeline 25%, workflow 5%. */
#include "../hazards/common.h"

#ifndef STATE_BYTES
#define STATE_BYTES 2200
#endif

static pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER;
static void *state;

static inline __attribute__((always_inline)) void reduce(void)
{
    free(state);
    state = keep(malloc(STATE_BYTES));
}

SITE void store_update(void)
{
    pthread_mutex_lock(&store_lock);
    reduce();
    pthread_mutex_unlock(&store_lock);
    BARRIER();
}

SITE void *tag_stream(void *arg)
{
    REPEAT (700)
        store_update();
    return arg;
}
SITE void *frame_pipeline(void *arg)
{
    REPEAT (250)
        store_update();
    return arg;
}
SITE void workflow(void)
{
    REPEAT (50)
        store_update();
}
SITE void render(void)
{
    CHURN(1000, 7800);
}

int main(void)
{
    pthread_t tags = start_thread(tag_stream, NULL), frames = start_thread(frame_pipeline, NULL);
    workflow();
    render();
    join_thread(tags);
    join_thread(frames);
    return 0;
}
