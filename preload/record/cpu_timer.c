#include "record/cpu_timer.h"

#include "stream/capture.h"
#include "stream/live_file.h"
#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/own_mappings.h"

#include "heaplock/format/cpu_ring.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <ucontext.h>

static PER_IMAGE struct hl_cpu_ring *ring;

/* Another stack may end at any page. */
static size_t bytes_to_copy(struct stack_bounds *bounds, uintptr_t sp)
{
    bounds_begin_walk(bounds, sp);
    uintptr_t end = bounds_are_own(bounds, (const uintptr_t *)sp) ? bounds->top
                    : address_is_readable(page_start(sp))         ? page_start(sp) + PAGE_BYTES
                                                                  : sp;
    return min_u64(end - sp, HL_STACK_COPY_BYTES);
}

static void take_sample(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    if (info->si_code != SI_TIMER || !ring || !control_is_supervised(control_word()))
        return;
    struct hl_cpu_slot *slot = ring->slots;
    while (!COMPARE_AND_SET(slot->state, HL_SLOT_FREE, HL_SLOT_TAKEN))
        if (++slot == ring->slots + HL_CPU_SLOTS)
            return;
    struct cpu_timer *timer = info->si_value.sival_ptr;
    uintptr_t sp = *(const uintptr_t *)((const char *)context + ARCH_SIGNAL_SP);
    slot->pid = live_header->presence.pid;
    slot->serial = live_header->serial;
    slot->tid = (uint32_t)SYSCALL(gettid);
    slot->periods = 1 + (uint32_t)info->si_overrun;
    slot->time_ns = clock_now_ns();
    slot->registers = ((const ucontext_t *)context)->uc_mcontext;
    slot->stack_bytes = (uint32_t)bytes_to_copy(&timer->bounds, sp);
    memcpy(slot->stack, (const void *)sp, slot->stack_bytes);
    STORE(slot->state, HL_SLOT_FULL);
    ADD(ring->wakeups, 1);
    SYSCALL(futex, &ring->wakeups, FUTEX_WAKE, 1);
}

void cpu_timer_start_image(void)
{
    long address = control->cpu_ring_token ? SYSCALL(shmat, control->cpu_ring_id) : -1;
    if (address < 0)
        return;
    if (((const struct hl_cpu_ring *)address)->token != control->cpu_ring_token) {
        SYSCALL(shmdt, address);
        return;
    }
    ring = (struct hl_cpu_ring *)address;
    SYSCALL(madvise, ring, sizeof *ring, MADV_DONTFORK);
    own_mappings_add((uintptr_t)ring, round_up(sizeof *ring, PAGE_BYTES));
    /* A forked child keeps a handler that its parent has put in place of this one. */
    struct sigaction action = {.sa_sigaction = take_sample,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK},
                     old = {0};
    sigfillset(&action.sa_mask);
    sigaction(HL_CPU_SIGNAL, NULL, &old);
    if (old.sa_handler == SIG_DFL || old.sa_handler == SIG_IGN)
        sigaction(HL_CPU_SIGNAL, &action, NULL);
}

static struct timespec time_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / SECOND_NS), (long)(ns % SECOND_NS)};
}

/* The first period is cut short at random, so that a brief thread has its fair chance. */
void cpu_timer_start(struct cpu_timer *timer, struct stack_bounds bounds, uint64_t random)
{
    if (!ring)
        return;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = HL_CPU_SIGNAL,
                             .sigev_value.sival_ptr = timer};
    event._sigev_un._tid = (pid_t)SYSCALL(gettid);
    struct itimerspec times = {time_of(ring->period_ns), time_of(1 + random % ring->period_ns)};
    timer->bounds = bounds;
    timer->is_running = SYSCALL(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer->id) == 0;
    if (timer->is_running)
        SYSCALL(timer_settime, timer->id, 0, &times);
}

void cpu_timer_stop(struct cpu_timer *timer)
{
    if (timer->is_running)
        SYSCALL(timer_delete, timer->id);
    timer->is_running = false;
}
