/* Everything in the recorder that depends on the CPU. A port supplies arch/CPU.h, CPU.c and
 * CPU.map, where CPU is meson's name for its family, and adds itself to the list at the end of this
 * file.
 *
 * CPU.h defines these macros:
 *   ARCH_PAGE_BYTES, ARCH_CACHE_LINE_BYTES
 *   ARCH_ADDRESS_BITS            of the addresses that mmap gives when it is not given a hint
 *   ARCH_JUMP_BYTES              what arch_write_jump writes
 *   ARCH_CYCLE_CLOCKSOURCE       the kernel's name for the counter behind arch_cycles
 *   ARCH_VDSO_CLOCK_GETTIME      that function's name in the vDSO
 *   ARCH_SIGNAL_IP, _SP, _BP     where a ucontext_t keeps the interrupted registers, in bytes
 *   ARCH_LIBUNWIND_HEADER        libunwind's header for the CPU
 *   ARCH_UNW_IP, _SP, _BP        its numbers for those registers
 *   ARCH_RELOCATION_RELATIVE     the relocation type that adds a module's address
 *   ARCH_RELOCATES_SYMBOL(type)  true of the types that store a symbol's address
 *   ARCH_VERSIONS_name           glibc's older and current version of each function in
 *                                REAL_VERSIONED_FUNCTIONS
 * CPU.map is the linker's version script, and declares those versions.
 *
 * CPU.h or CPU.c defines the functions below. "bp" is the frame pointer. A hook's frame is what
 * __builtin_frame_address(0) gives in it: its caller's bp, and then the return address. */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include <stdint.h>

/* Returns -errno on failure, and leaves errno alone. */
static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f);
static inline uint64_t arch_cycles(void);
/* For each turn of a spin. */
static inline void arch_relax(void);
/* Reads a word so that a fresh page faults once, and not for the read and again for a write. */
static inline uint64_t arch_read_to_write(uint64_t *word);
/* Reads two neighbouring 32-bit words of one cache line, which may not be aligned as a pair. */
static inline uint64_t arch_load_pair(const void *first);
/* The stack pointer of a hook's caller. */
static inline const uintptr_t *arch_caller_sp(const uintptr_t *hook_frame);
/* Where a hook that has called __builtin_unwind_init keeps its caller's registers, below its frame.
 */
static inline const uintptr_t *arch_saved_registers(const uintptr_t *hook_frame);
/* Where a frame keeps its return address, given its caller's stack pointer. */
static inline const uintptr_t *arch_return_slot(const uintptr_t *caller_sp);
/* Overwrites the start of a function, which must be writable, with a jump to another. */
static inline void arch_write_jump(uint8_t *code, const void *target);
/* Calls work(argument) with the stack pointer at `top`. An unwinder can step through it. */
__attribute__((visibility("hidden"))) void arch_call_on_stack(void *argument, void (*work)(void *),
                                                              void *top);

#if defined(__x86_64__)
#include "arch/x86_64.h"
#else
#error "the recorder has no port to this CPU"
#endif

#endif
