/* Everything in the recorder that depends on the CPU. A port supplies arch/CPU.h, CPU.c and
 * CPU.map, where CPU is meson's name for its family, and adds itself to the list at the end of this
 * file.
 *
 * CPU.h defines these macros:
 *   ARCH_HOOK_FRAME()            the hook_frame of the function that it is in
 *   ARCH_MOST_PAGE_BYTES, ARCH_CACHE_LINE_BYTES
 *   ARCH_SAVED_REGISTERS         how many words hold the registers that a call preserves
 *   ARCH_HAS_LINK_REGISTER       1 if a call leaves its return address in a register. A frame's
 *                                record then need not be at its top.
 *   ARCH_SIGNS_RETURNS           1 if unwind tables may say that a return address is signed
 *   ARCH_ADDRESS_BITS            of the addresses that mmap gives when it is not given a hint
 *   ARCH_JUMP_BYTES              what arch_write_jump writes
 *   ARCH_CYCLE_CLOCKSOURCE       the kernel's name for the counter behind arch_cycles
 *   ARCH_VDSO_CLOCK_GETTIME, _GETRES  those functions' names in the vDSO
 *   ARCH_SIGNAL_CONTEXT          bytes from the stack pointer to the ucontext_t, as a handler
 * returns ARCH_SIGNAL_IP, _SP, _BP, _LINK  where a ucontext_t keeps the interrupted registers, in
 * bytes ARCH_SIGNAL_RETURN_CODE      the 8 bytes that a handler returns to; 0 if unwind tables say
 *   ARCH_LIBUNWIND_HEADER        libunwind's header for the CPU
 *   ARCH_UNW_IP, _SP, _BP, _LINK  its numbers for those registers
 *   ARCH_RELOCATION_RELATIVE     the relocation type that adds a module's address
 *   ARCH_RELOCATES_SYMBOL(type)  true of the types that store a symbol's address
 *   ARCH_VERSIONS_name           glibc's older and current version of each function in
 *                                REAL_VERSIONED_FUNCTIONS
 * CPU.map is the linker's version script, and declares those versions.
 *
 * CPU.h or CPU.c defines the functions below. "bp" is the frame pointer. A frame's record is
 * two words: its caller's bp, and then the return address. */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include <stdbool.h>
#include <stdint.h>

/* Stands for the frame of the hook that the target called. */
typedef const struct hook_frame *hook_frame;

/* Where a frame saves two registers, in words below its caller's sp. 0 if it has not saved one. */
struct arch_saves {
    uint64_t ip, bp;
};
enum { ARCH_SAVES_BITS = 13 };

/* Returns -errno on failure, and leaves errno alone. */
static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f);
static inline uint64_t arch_cycles(void);
/* For each turn of a spin. */
static inline void arch_relax(void);
/* Reads a word so that a fresh page faults once, and not for the read and again for a write. */
static inline uint64_t arch_read_to_write(uint64_t *word);
/* Reads two neighbouring 32-bit words of one cache line, which may not be aligned as a pair. */
static inline uint64_t arch_load_pair(const void *first);
/* Sets the default floating-point mode, and returns the state to put back. */
static inline uint64_t arch_float_reset(void);
static inline void arch_float_restore(uint64_t state);
static inline const uintptr_t *arch_frame_record(hook_frame frame);
static inline const uintptr_t *arch_caller_sp(hook_frame frame);
/* Removes a signature. */
static inline uintptr_t arch_code_address(uintptr_t return_address);
/* Where they begin in a frame that saves them all, given its bottom and its top. */
static inline const uintptr_t *arch_saved_registers(const uintptr_t *sp,
                                                    const uintptr_t *caller_sp);
/* False if they do not fit ARCH_SAVES_BITS. */
static inline bool arch_pack_saves(struct arch_saves saves, uint64_t frame_words, uint64_t *packed);
static inline struct arch_saves arch_unpack_saves(uint64_t packed, uint64_t frame_words);
/* Overwrites the start of a function, which must be writable, with a jump to another. */
static inline void arch_write_jump(uint8_t *code, const void *target);
/* Calls work(argument) with the stack pointer at `top`. An unwinder can step through it. */
__attribute__((visibility("hidden"))) void arch_call_on_stack(void *argument, void (*work)(void *),
                                                              void *top);

#if defined(__x86_64__)
#include "arch/x86_64.h"
#elif defined(__aarch64__)
#include "arch/aarch64.h"
#else
#error "the recorder has no port to this CPU"
#endif

#endif
