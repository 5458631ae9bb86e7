#include "run/sample/timer_ring.h"

#include "base/clock.h"

#include <heaplock/format/cpu_ring.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

struct hl_cpu_ring *timer_ring_open(struct hl_control *control, uint64_t period_ns)
{
    int id = shmget(IPC_PRIVATE, sizeof(struct hl_cpu_ring), 0600);
    if (id < 0)
        return NULL;
    struct hl_cpu_ring *ring = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL); /* Linux keeps it for as long as anyone has it attached */
    if ((intptr_t)ring == -1)
        return NULL;
    ring->period_ns = period_ns;
    control->cpu_ring_id = (uint64_t)id;
    control->cpu_ring_token = ring->token = clock_read_ns(CLOCK_REALTIME);
    return ring;
}

void timer_ring_close(struct hl_cpu_ring *ring, struct hl_control *control)
{
    control->cpu_ring_token = 0;
    if (ring)
        shmdt(ring);
}

static bool is_full(const struct hl_cpu_slot *slot)
{
    return __atomic_load_n(&slot->state, __ATOMIC_ACQUIRE) == HL_SLOT_FULL;
}

void timer_ring_wait(struct hl_cpu_ring *ring, const struct timespec *timeout)
{
    uint32_t seen = __atomic_load_n(&ring->wakeups, __ATOMIC_SEQ_CST);
    for (size_t i = 0; i < HL_CPU_SLOTS; i++)
        if (is_full(&ring->slots[i]))
            return;
    syscall(SYS_futex, &ring->wakeups, FUTEX_WAIT, seen, timeout, NULL, 0);
}

/* The signal for time in a system call comes as that returns. */
static void take_sample(struct sample_maker *maker, const struct hl_cpu_slot *slot,
                        uint64_t period_ns)
{
    struct task_process *process = NULL;
    struct task_thread *thread =
        tasks_thread_of_image(&maker->tasks, slot->serial, slot->pid, slot->tid, &process);
    struct snapshot snapshot = {.time_ns = slot->time_ns,
                                .registers = machine_registers_from_signal(&slot->registers),
                                .stack = slot->stack,
                                .stack_bytes = MIN(slot->stack_bytes, sizeof slot->stack),
                                .is_from_signal = true};
    if (thread)
        sample_maker_write_running(maker, process, thread, &snapshot, slot->periods * period_ns);
}

void timer_ring_read(struct hl_cpu_ring *ring, struct sample_maker *maker)
{
    for (struct hl_cpu_slot *slot = ring->slots; slot < ring->slots + HL_CPU_SLOTS; slot++) {
        if (!is_full(slot))
            continue;
        tasks_take_arrivals(&maker->tasks);
        take_sample(maker, slot, ring->period_ns);
        __atomic_store_n(&slot->state, HL_SLOT_FREE, __ATOMIC_RELEASE);
    }
}
