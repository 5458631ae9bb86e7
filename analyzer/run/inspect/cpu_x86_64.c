#include "run/inspect/cpu.h"

enum { SYSCALL_BYTES = 2 };

bool cpu_read(pid_t pid, const struct blocking_call *seen, struct cpu_state *state)
{
    (void)seen;
    struct user_regs_struct *now = &state->registers;
    if (!cpu_exchange(PTRACE_GETREGSET, pid, NT_PRSTATUS, now, sizeof *now))
        return false;
    state->call = (struct blocking_call){(long)now->orig_rax,
                                         {now->rdi, now->rsi, now->rdx, now->r10, now->r8, now->r9},
                                         now->rsp,
                                         now->rip};
    state->result = (long)now->rax;
    return true;
}

bool cpu_write(pid_t pid, const struct cpu_state *state)
{
    struct user_regs_struct registers = state->registers;
    registers.rax = (uint64_t)state->result;
    return cpu_exchange(PTRACE_SETREGSET, pid, NT_PRSTATUS, &registers, sizeof registers);
}

struct user_regs_struct cpu_call_again(const struct cpu_state *state)
{
    struct user_regs_struct again = state->registers;
    unsigned long long *const places[] = {&again.rdi, &again.rsi, &again.rdx,
                                          &again.r10, &again.r8,  &again.r9};
    for (size_t i = 0; i < CALL_ARGUMENTS; i++)
        *places[i] = state->call.arguments[i];
    again.rip -= SYSCALL_BYTES;
    again.rax = (uint64_t)state->call.number;
    again.orig_rax = ~0ULL;
    return again;
}

uint64_t cpu_thread_pointer(pid_t pid, const struct cpu_state *state)
{
    (void)pid;
    return state->registers.fs_base;
}

/* It points to itself twice. */
bool cpu_is_descriptor(const uint64_t *words, size_t count, uint64_t address)
{
    return count > 2 && words[0] == address && words[2] == address;
}
