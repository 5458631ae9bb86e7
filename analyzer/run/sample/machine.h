/* What sampling has to know of the CPU. Registers go by their numbers in DWARF. */
#ifndef RUN_SAMPLE_MACHINE_H
#define RUN_SAMPLE_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ucontext.h>

/* MACHINE_LINK gets the return address of a call, if any register does. A signal's handler
 * returns to MACHINE_SIGNAL_RETURN_CODE, which is 0 if the unwind tables say so themselves. */
#if defined(__x86_64__)
enum { MACHINE_FP = 6, MACHINE_SP = 7, MACHINE_REGISTERS = 16, MACHINE_PC = 16, MACHINE_LINK = -1 };
#define MACHINE_PERF_REGISTERS 0xff01ff /* perf's bits for those and the instruction pointer */
#define MACHINE_SIGNAL_RETURN_CODE 0
#elif defined(__aarch64__)
enum {
    MACHINE_FP = 29,
    MACHINE_SP = 31,
    MACHINE_REGISTERS = 32,
    MACHINE_PC = 32,
    MACHINE_LINK = 30
};
#define MACHINE_PERF_REGISTERS 0x1ffffffff
#define MACHINE_SIGNAL_RETURN_CODE 0xd4000001d2801168 /* mov x8, #139; svc #0 */
#else
#error "the sampler has no port to this CPU"
#endif

enum {
    MACHINE_CALL_BYTES = 8, /* enough for any call instruction */
    MACHINE_PROLOGUE_BYTES = 96,
};

struct registers {
    uint64_t pc, values[MACHINE_REGISTERS];
    uint32_t known; /* a bit for each value */
};

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= 1U << number;
}

static inline bool registers_know(const struct registers *registers, uint64_t number)
{
    return number < MACHINE_REGISTERS && registers->known >> number & 1;
}

/* From a value for each bit of MACHINE_PERF_REGISTERS. */
struct registers machine_registers_from_perf(const uint64_t *values);
struct registers machine_registers_from_signal(const mcontext_t *context);
/* Removes a signature. */
uint64_t machine_code_address(uint64_t return_address);
/* Whether a thread with all these registers known has just come out of a system call. `around` is
 * the MACHINE_CALL_BYTES of code that the pc is in the middle of, or null. */
bool machine_left_system_call(const struct registers *registers, const uint8_t *around);

enum call_kind { CALL_NONE, CALL_DIRECT, CALL_INDIRECT };

/* What the bytes before a return address end in. A direct call's target is `*distance` on from it.
 */
enum call_kind machine_call_before(const uint8_t code[MACHINE_CALL_BYTES], int64_t *distance);
/* Whether code begins with a jump through a table, as a stub of the PLT does. */
bool machine_is_stub(const uint8_t code[MACHINE_CALL_BYTES]);
/* What a function that starts so reserves for its locals, leaving aside alloca and alignment. */
uint64_t machine_locals_bytes(const uint8_t *code, size_t length);

#endif
