/* With --cpu-method timer, threads copy their registers and stacks to here, and `record` unwinds
 * them. It is a System V segment, which needs no descriptor and never reaches a disk. */
#ifndef HEAPLOCK_FORMAT_CPU_RING_H
#define HEAPLOCK_FORMAT_CPU_RING_H

#include <signal.h>
#include <stdint.h>

/* Its default is to be ignored, so a program that resets its signals lives. */
#define HL_CPU_SIGNAL SIGURG

enum { HL_STACK_COPY_BYTES = 32 << 10, HL_CPU_SLOTS = 128 };

enum hl_cpu_slot_state { HL_SLOT_FREE, HL_SLOT_TAKEN, HL_SLOT_FULL };

struct hl_cpu_slot {
    uint32_t state;
    uint32_t pid, serial, tid;
    uint32_t periods, stack_bytes;
    uint64_t time_ns;
    mcontext_t registers;
    uint8_t stack[HL_STACK_COPY_BYTES]; /* from the stack pointer up */
};

struct hl_cpu_ring {
    uint64_t token; /* in another IPC namespace, the id means something else */
    uint64_t period_ns;
    uint32_t wakeups; /* a futex, raised after a slot is filled */
    struct hl_cpu_slot slots[HL_CPU_SLOTS];
};

#endif
