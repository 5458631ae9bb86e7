/* Here the kernel settles a call before the thread stops. If it is to be made again, the pc is back
 * at its instruction. If it is over, its result has replaced its first argument. */
#include "run/inspect/cpu.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#define SVC 0xd4000001
enum { INSTRUCTION_BYTES = 4, CALL_NUMBER = 8 };

static bool is_svc(pid_t pid, uint64_t address)
{
    uint64_t word = (uint64_t)ptrace(PTRACE_PEEKTEXT, pid, address & ~UINT64_C(7), NULL);
    return (uint32_t)(word >> address % 8 * 8) == SVC;
}

static bool is_same_but_for_first(const struct blocking_call *a, const struct blocking_call *b)
{
    return a->number == b->number && a->sp == b->sp && a->pc == b->pc &&
           memcmp(a->arguments + 1, b->arguments + 1, sizeof a->arguments - sizeof(uint64_t)) == 0;
}

/* The kernel then knows how much of it is left. */
static bool has_relative_timeout(const struct blocking_call *call)
{
    const uint64_t *arguments = call->arguments;
    return call->number == SYS_nanosleep ||
           (call->number == SYS_clock_nanosleep && !(arguments[1] & TIMER_ABSTIME)) ||
           (call->number == SYS_futex && ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
            arguments[3]);
}

bool cpu_read(pid_t pid, const struct blocking_call *seen, struct cpu_state *state)
{
    struct user_regs_struct *now = &state->registers;
    struct blocking_call *call = &state->call;
    if (!cpu_exchange(PTRACE_GETREGSET, pid, NT_PRSTATUS, now, sizeof *now))
        return false;
    bool restarts = is_svc(pid, now->pc);
    *call = (struct blocking_call){.number = (int)now->regs[CALL_NUMBER],
                                   .sp = now->sp,
                                   .pc = now->pc + (restarts ? INSTRUCTION_BYTES : 0)};
    memcpy(call->arguments, now->regs, sizeof call->arguments);
    bool was_seen = seen && is_same_but_for_first(seen, call);
    state->result = (long)now->regs[0];
    if (restarts)
        state->result = was_seen && has_relative_timeout(call) ? RESTART_BY_BLOCK : RESTART_FIRST;
    else if (was_seen)
        call->arguments[0] = seen->arguments[0];
    else
        call->number = -1;
    return true;
}

bool cpu_write(pid_t pid, const struct cpu_state *state)
{
    struct user_regs_struct registers = state->registers;
    registers.regs[0] = (uint64_t)state->result;
    if (cpu_will_restart(state))
        registers = cpu_call_again(state);
    if (cpu_will_restart(state) && state->result == RESTART_BY_BLOCK)
        registers.regs[CALL_NUMBER] = SYS_restart_syscall;
    return cpu_exchange(PTRACE_SETREGSET, pid, NT_PRSTATUS, &registers, sizeof registers);
}

struct user_regs_struct cpu_call_again(const struct cpu_state *state)
{
    struct user_regs_struct again = state->registers;
    memcpy(again.regs, state->call.arguments, sizeof state->call.arguments);
    again.regs[CALL_NUMBER] = (uint64_t)state->call.number;
    again.pc = state->call.pc - INSTRUCTION_BYTES;
    return again;
}

uint64_t cpu_thread_pointer(pid_t pid, const struct cpu_state *state)
{
    (void)state;
    uint64_t pointer = 0;
    cpu_exchange(PTRACE_GETREGSET, pid, NT_ARM_TLS, &pointer, sizeof pointer);
    return pointer;
}

/* It points to its own first block of pthread keys. */
bool cpu_is_descriptor(const uint64_t *words, size_t count, uint64_t address)
{
    enum { FIRST_BLOCK = 34, BLOCKS = 98 };
    return count > BLOCKS && words[BLOCKS] == address + FIRST_BLOCK * sizeof *words;
}
