#include "run/sample/perf_rings.h"

#include "base/clock.h"
#include "base/file_io.h"
#include "base/proc.h"

#include <errno.h>
#include <heaplock/format/cpu_ring.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_RING_BYTES = 2 << 20,
    LEAST_RING_BYTES = 4 * HL_STACK_COPY_BYTES,
    SPARE_DESCRIPTORS = 256
};

struct ring {
    int descriptor;
    struct perf_event_mmap_page *page; /* null until it is mapped */
    long cpu;
    uint64_t next_ns; /* of its oldest record; UINT64_MAX if it has none */
};

struct perf_rings {
    VEC(struct ring) rings; /* an inherited event can be mapped only if it is for one CPU */
    VEC(struct pollfd) polled;
    VEC(int) joined; /* the events of further threads, which write to the same rings */
    struct perf_event_attr attributes;
    size_t mapped_bytes;
    uint64_t period_ns;
    uint64_t record[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/* The records, as far as the attributes below make them fixed. All but samples end in a time. */
struct perf_sample {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t time_ns, abi;
    uint64_t rest[]; /* registers if there is an ABI; room for the stack, the stack, its length */
};

struct perf_mapping {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, bytes, offset, device, inode, generation;
    uint32_t protection, flags;
    char name[];
};

struct perf_name {
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[];
};

struct perf_task {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

static void close_rings(struct perf_rings *rings)
{
    vec_each (ring, &rings->rings) {
        if (ring->page)
            munmap(ring->page, rings->mapped_bytes);
        close_if_open(ring->descriptor);
    }
    rings->rings.count = 0;
}

static int open_event(struct perf_rings *rings, pid_t thread, long cpu)
{
    return (int)syscall(SYS_perf_event_open, &rings->attributes, thread, cpu, -1,
                        PERF_FLAG_FD_CLOEXEC);
}

static bool open_events(struct perf_rings *rings, pid_t process, bool is_running, bool sees_kernel)
{
    rings->attributes = (struct perf_event_attr){
        .size = sizeof rings->attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = rings->period_ns,
        .sample_type =
            PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = MACHINE_PERF_REGISTERS,
        .sample_stack_user = HL_STACK_COPY_BYTES,
        .disabled = !is_running,
        .enable_on_exec = !is_running,
        .inherit = 1,
        .exclude_kernel = !sees_kernel,
        .exclude_hv = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .wakeup_events = 1}; /* Python's frames and the segment can be read only at once */
    close_rings(rings);
    for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_CONF); cpu < count; cpu++) {
        int descriptor = open_event(rings, process, cpu);
        if (descriptor >= 0)
            vec_push(&rings->rings, (struct ring){.descriptor = descriptor, .cpu = cpu});
        else if (errno != ENODEV) /* offline */
            return false;
    }
    return rings->rings.count;
}

/* They count against the limit on locked memory. */
static bool map_rings(struct perf_rings *rings, size_t bytes)
{
    vec_each (ring, &rings->rings) {
        if (ring->page)
            munmap(ring->page, rings->mapped_bytes);
        ring->page = NULL;
    }
    rings->mapped_bytes = bytes + (size_t)getpagesize();
    vec_each (ring, &rings->rings) {
        void *page = mmap(NULL, rings->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                          ring->descriptor, 0);
        if (page == MAP_FAILED)
            return false;
        ring->page = page;
    }
    return true;
}

/* An event is inherited only by threads that start later. One that gets none, for want of
 * descriptors, has its time counted as not sampled. */
static void join_threads(struct perf_rings *rings, const thread_places *threads, pid_t first)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    vec_each (thread, threads) {
        if ((pid_t)thread->pid == first ||
            rings->joined.count + 2 * rings->rings.count + SPARE_DESCRIPTORS > limit.rlim_max)
            continue;
        vec_each (ring, &rings->rings) {
            int descriptor = open_event(rings, (pid_t)thread->pid, ring->cpu);
            ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor);
            vec_push(&rings->joined, descriptor);
        }
    }
}

static struct perf_rings *open_first(pid_t process, bool is_running, uint64_t period_ns,
                                     bool *sees_kernel)
{
    struct perf_rings *rings = xcalloc(1, sizeof *rings);
    rings->period_ns = period_ns;
    *sees_kernel = open_events(rings, process, is_running, true);
    bool is_open = *sees_kernel || open_events(rings, process, is_running, false);
    for (size_t bytes = MOST_RING_BYTES; is_open && bytes >= LEAST_RING_BYTES; bytes /= 2) {
        if (!map_rings(rings, bytes))
            continue;
        vec_each (ring, &rings->rings)
            vec_push(&rings->polled, (struct pollfd){.fd = ring->descriptor, .events = POLLIN});
        return rings;
    }
    int reason = is_open ? ENOMEM : errno;
    perf_rings_close(rings);
    errno = reason;
    return NULL;
}

struct perf_rings *perf_rings_open(pid_t process, bool is_running, uint64_t period_ns,
                                   bool *sees_kernel)
{
    thread_places threads =
        is_running ? proc_threads((uint32_t)process, false) : (thread_places){0};
    pid_t first =
        threads.count > 1 && threads.items->has_ended ? (pid_t)threads.items[1].pid : process;
    struct perf_rings *rings = open_first(first, is_running, period_ns, sees_kernel);
    int reason = errno;
    if (rings && is_running)
        join_threads(rings, &threads, first);
    vec_free(&threads);
    errno = reason;
    return rings;
}

void perf_rings_close(struct perf_rings *rings)
{
    if (!rings)
        return;
    vec_each (descriptor, &rings->joined)
        close_if_open(*descriptor);
    vec_free(&rings->joined);
    close_rings(rings);
    vec_free(&rings->rings);
    vec_free(&rings->polled);
    free(rings);
}

void perf_rings_wait(struct perf_rings *rings, const struct timespec *timeout)
{
    ppoll(rings->polled.items, rings->polled.count, timeout, NULL);
    vec_each (polled, &rings->polled)
        if (polled->revents & POLLHUP)
            polled->fd = -1;
}

/* Counts from the start of the oldest record. */
static uint8_t *byte_of(const struct ring *ring, uint64_t offset)
{
    return (uint8_t *)ring->page + ring->page->data_offset +
           (ring->page->data_tail + offset) % ring->page->data_size;
}

static void find_next_time(struct ring *ring)
{
    ring->next_ns = UINT64_MAX;
    if (__atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) == ring->page->data_tail)
        return;
    const struct perf_event_header *header = (const void *)byte_of(ring, 0);
    size_t offset = header->type == PERF_RECORD_SAMPLE ? offsetof(struct perf_sample, time_ns)
                                                       : header->size - sizeof ring->next_ns;
    memcpy(&ring->next_ns, byte_of(ring, offset), sizeof ring->next_ns);
}

static const struct perf_event_header *oldest_record(struct perf_rings *rings,
                                                     const struct ring *ring)
{
    const struct perf_event_header *header = (const void *)byte_of(ring, 0);
    size_t before_end = ring->page->data_size - ring->page->data_tail % ring->page->data_size;
    if (header->size <= before_end)
        return header;
    memcpy(mempcpy(rings->record, header, before_end), byte_of(ring, before_end),
           header->size - before_end);
    return (const void *)rings->record;
}

static void take_sample(struct sample_maker *maker, const struct perf_sample *sample,
                        uint64_t period_ns)
{
    struct snapshot snapshot = {.time_ns = sample->time_ns,
                                .is_in_kernel =
                                    (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
                                    PERF_RECORD_MISC_KERNEL};
    if (sample->abi == PERF_SAMPLE_REGS_ABI_64) {
        const uint64_t *room = sample->rest + __builtin_popcountll(MACHINE_PERF_REGISTERS);
        snapshot.stack = (const uint8_t *)(room + 1);
        snapshot.stack_bytes = *room ? room[1 + *room / sizeof *room] : 0;
        /* During an exec or an exit, the registers are of a stack that is gone. */
        if (snapshot.stack_bytes || !snapshot.is_in_kernel)
            snapshot.registers = machine_registers_from_perf(sample->rest);
    }
    struct task_process *process = tasks_process(&maker->tasks, sample->pid);
    sample_maker_write_running(maker, process, tasks_thread(process, sample->tid), &snapshot,
                               period_ns);
}

static void take_mapping(struct tasks *tasks, const struct perf_mapping *mapping)
{
    address_space_add(&tasks_process(tasks, mapping->pid)->space,
                      &(struct proc_mapping){.start = mapping->start,
                                             .end = mapping->start + mapping->bytes,
                                             .offset = mapping->offset,
                                             .inode = mapping->inode,
                                             .name = (char *)mapping->name});
}

static void take_record(struct sample_maker *maker, const struct perf_event_header *header,
                        uint64_t time_ns, uint64_t period_ns)
{
    struct tasks *tasks = &maker->tasks;
    const struct perf_task *task = (const void *)header;
    /* One that is exiting has no pid. */
    if (header->type != PERF_RECORD_LOST && (int32_t)task->pid <= 0)
        return;
    if (header->type == PERF_RECORD_SAMPLE) {
        take_sample(maker, (const void *)header, period_ns);
    } else if (header->type == PERF_RECORD_MMAP2) {
        take_mapping(tasks, (const void *)header);
    } else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC) {
        tasks_note_exec(tasks, task->pid, ((const struct perf_name *)header)->name, time_ns);
    } else if (header->type == PERF_RECORD_FORK && task->pid != task->parent_pid) {
        tasks_note_fork(tasks, task->parent_pid, task->pid, time_ns);
    } else if (header->type == PERF_RECORD_LOST) {
        hash_each (process, tasks->processes)
            process->space.is_told = false;
    }
}

/* In order of time, since a sample needs the mappings that were made on other CPUs. */
void perf_rings_read(struct perf_rings *rings, struct sample_maker *maker)
{
    uint64_t until_ns = clock_monotonic_ns();
    vec_each (ring, &rings->rings)
        find_next_time(ring);
    for (;;) {
        struct ring *oldest = rings->rings.items;
        vec_each (ring, &rings->rings)
            oldest = ring->next_ns < oldest->next_ns ? ring : oldest;
        if (oldest->next_ns > until_ns)
            return;
        const struct perf_event_header *header = oldest_record(rings, oldest);
        take_record(maker, header, oldest->next_ns, rings->period_ns);
        __atomic_store_n(&oldest->page->data_tail, oldest->page->data_tail + header->size,
                         __ATOMIC_RELEASE);
        find_next_time(oldest);
    }
}
