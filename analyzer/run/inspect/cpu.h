/* What looking at a process from outside has to know of the CPU. A port supplies cpu_CPU.c. */
#ifndef RUN_INSPECT_CPU_H
#define RUN_INSPECT_CPU_H

#include "run/sample/blocking_call.h"

#include <elf.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <sys/user.h>

/* The red zone is below the stack pointer, and yet in use. A thread's descriptor lies within the
 * last CPU_DESCRIPTOR_ROOM_WORDS of its stack's mapping. */
#if defined(__x86_64__)
#define CPU_AUDIT_ARCH AUDIT_ARCH_X86_64
enum {
    CPU_RED_ZONE_BYTES = 128,
    CPU_VECTOR_REGISTERS = NT_X86_XSTATE,
    CPU_DESCRIPTOR_ROOM_WORDS = 512,
};
#elif defined(__aarch64__)
#define CPU_AUDIT_ARCH AUDIT_ARCH_AARCH64
enum {
    CPU_RED_ZONE_BYTES = 0,
    CPU_VECTOR_REGISTERS = NT_ARM_SVE,
    CPU_DESCRIPTOR_ROOM_WORDS = 4096, /* thread-local variables come after it */
};
#else
#error "the inspector has no port to this CPU"
#endif

enum { CPU_VECTOR_BYTES = 16384 };

/* The kernel's results for a call that it is about to make again. */
enum { RESTART_FIRST = -512, RESTART_UNLESS_HANDLED = -514, RESTART_BY_BLOCK = -516 };

/* A stopped thread. Where the CPU keeps two of these in one register, the port sorts that out. */
struct cpu_state {
    struct user_regs_struct registers;
    struct blocking_call call; /* the one that it is leaving, or number -1; sp and pc either way */
    long result;               /* of that call */
};

static inline bool cpu_exchange(enum __ptrace_request request, pid_t pid, long set, void *registers,
                                size_t bytes)
{
    return ptrace(request, pid, set, &(struct iovec){registers, bytes}) == 0;
}

/* Whether a stopped thread was asleep in a system call, and will be again. */
static inline bool cpu_will_restart(const struct cpu_state *state)
{
    return state->call.number >= 0 && state->result <= RESTART_FIRST &&
           state->result >= RESTART_BY_BLOCK;
}

/* `seen` is a call that the thread was lately seen in, or null. It supplies what a stop erases. */
bool cpu_read(pid_t pid, const struct blocking_call *seen, struct cpu_state *state);
/* Puts back the registers, with the call's result. */
bool cpu_write(pid_t pid, const struct cpu_state *state);
/* The registers that send a thread which is leaving a system call back to make `state->call`. */
struct user_regs_struct cpu_call_again(const struct cpu_state *state);
uint64_t cpu_thread_pointer(pid_t pid, const struct cpu_state *state);

/* Whether glibc's descriptor of a thread starts at `words`, which is a copy from `address`. */
bool cpu_is_descriptor(const uint64_t *words, size_t count, uint64_t address);

#endif
