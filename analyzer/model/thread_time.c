#include "model/thread_time.h"

#include <sys/param.h>

void thread_time_add(struct thread_time *time, const struct hl_counter *counter)
{
    const uint64_t *values = counter->values;
    unsigned kind = hl_key_kind(counter->key);
    if (kind == HL_COUNTER_LOCK) {
        time->wait_ns += values[HL_LOCK_TIMEOUT_NS];
    } else if (kind == HL_COUNTER_WAIT) {
        time->wait_ns += values[HL_WAIT_NS];
        time->cpu_ns += values[HL_WAIT_SPUN_NS];
    } else if (kind == HL_COUNTER_IDLE) {
        *(counter_is_other_wait(counter) ? &time->other_wait_ns : &time->idle_ns) +=
            values[HL_TIMED_NS];
    }
}

static uint64_t less(uint64_t value, uint64_t amount)
{
    return value - MIN(value, amount);
}

void thread_time_settle(struct thread_time *time, const struct surveyed_image *image)
{
    uint64_t waited_ns = time->wait_ns + time->idle_ns + time->other_wait_ns;
    vec_each (thread, &image->threads)
        time->thread_ns += thread->end_ns - thread->start_ns;
    /* A recorder that came late knows a thread only from its first event. */
    time->thread_ns = MAX(time->thread_ns, image->counted_thread_ns);
    /* Waits are timed by another clock, which may run a little faster. */
    time->thread_ns = MAX(time->thread_ns, waited_ns);
    /* Going to sleep and waking take CPU too, inside the wait. */
    time->cpu_ns = MIN(less(less(image->process.cpu_ns, image->process.start_cpu_ns), time->cpu_ns),
                       time->thread_ns - waited_ns);
    time->rest_ns = time->thread_ns - waited_ns - time->cpu_ns;
}
