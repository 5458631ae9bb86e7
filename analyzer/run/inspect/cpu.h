/* What looking at a process from outside has to know of the CPU. */
#ifndef RUN_INSPECT_CPU_H
#define RUN_INSPECT_CPU_H

#include <elf.h>
#include <linux/audit.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

#if !defined(__x86_64__)
#error "the inspector has no port to this CPU"
#endif

#define CPU_AUDIT_ARCH AUDIT_ARCH_X86_64

enum {
    CPU_RED_ZONE_BYTES = 128, /* below the stack pointer, and yet in use */
    CPU_VECTOR_REGISTERS = NT_X86_XSTATE,
    CPU_VECTOR_BYTES = 16384,
};

/* The kernel's results for a call that it is about to make again. */
enum { RESTART_FIRST = -512, RESTART_UNLESS_HANDLED = -514, RESTART_BY_BLOCK = -516 };

static inline uint64_t cpu_stack_pointer(const struct user_regs_struct *registers)
{
    return registers->rsp;
}

static inline uint64_t cpu_program_counter(const struct user_regs_struct *registers)
{
    return registers->rip;
}

static inline uint64_t cpu_thread_pointer(const struct user_regs_struct *registers)
{
    return registers->fs_base;
}

/* The number of the system call that a stopped thread is leaving, or -1. */
static inline long cpu_call_number(const struct user_regs_struct *registers)
{
    return (long)registers->orig_rax;
}

static inline unsigned long long *cpu_call_result(struct user_regs_struct *registers)
{
    return &registers->rax;
}

static inline unsigned long long *cpu_call_argument(struct user_regs_struct *registers, int index)
{
    unsigned long long *const all[] = {&registers->rdi, &registers->rsi, &registers->rdx,
                                       &registers->r10, &registers->r8,  &registers->r9};
    return all[index];
}

/* Sends a thread that is leaving a system call back to make another. */
static inline void cpu_call_again(struct user_regs_struct *registers, long number)
{
    registers->rip -= 2;
    registers->rax = (unsigned long long)number;
    registers->orig_rax = ~0ULL;
}

/* glibc's descriptor of a thread points to itself twice. */
static inline bool cpu_is_descriptor(const uint64_t *words, uint64_t address)
{
    return words[0] == address && words[2] == address;
}

#endif
