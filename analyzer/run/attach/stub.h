/* Code that a held thread runs to call one function. A port supplies stub_CPU.c.
 *
 * It blocks signals, moves to a stack of its own, and saves the vector registers, errno and the
 * state of dlerror. It calls the function, puts all that back, and sends itself a signal that the
 * process ignores. That stops it for its tracer, who puts its registers back. If the tracer has
 * died it runs on, and does that itself. */
#ifndef RUN_ATTACH_STUB_H
#define RUN_ATTACH_STUB_H

#include "run/inspect/cpu.h"
#include "run/sample/machine.h"

enum { STUB_ARGUMENTS = 5, STUB_RESUME_WORDS = 142 };

/* It lies on the thread's own stack. */
struct stub_call {
    uint64_t function, arguments[STUB_ARGUMENTS];
    uint64_t explain;                /* called if the function gives 0, unless this is */
    uint64_t lock, try_lock, unlock; /* the mutex to hold meanwhile, or 0; libc's functions */
    uint64_t errno_location;
    int64_t dlerror_offset; /* from errno to that state, or 0 */
    uint64_t blocked_mask, old_mask, pid, tid, signal;

    uint64_t was_called, result, explanation; /* the first is 0 if the mutex was taken */

    /* For stub_enter. */
    uint64_t cpu_features, scratch;
    _Alignas(16) uint64_t resume[STUB_RESUME_WORDS];
};

extern const uint8_t stub_code[], stub_signalled[], stub_code_end[];

/* Completes a call that will lie at `address`. Returns the registers that start the code. */
struct user_regs_struct stub_enter(struct stub_call *call, uint64_t address, uint64_t code,
                                   const struct cpu_state *held);
struct registers stub_registers_to_unwind(const struct user_regs_struct *held);

/* False if the thread has state that neither the stub nor the next function would put back. */
bool stub_can_restore(pid_t pid);
/* From what was read as CPU_VECTOR_REGISTERS, the parts that the stub cannot save. */
void stub_restore_vectors(pid_t pid, const void *vectors, size_t bytes);

#endif
