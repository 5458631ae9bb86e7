/* Include arch/arch.h instead. */
#ifndef ARCH_X86_64_H
#define ARCH_X86_64_H

#define ARCH_MOST_PAGE_BYTES 4096
#define ARCH_CACHE_LINE_BYTES 64
#define ARCH_ADDRESS_BITS 47
#define ARCH_JUMP_BYTES 16
#define ARCH_SAVED_REGISTERS 6 /* rbx, rbp, and r12 to r15 */
#define ARCH_HAS_LINK_REGISTER 0
#define ARCH_SIGNS_RETURNS 0
#define ARCH_CYCLE_CLOCKSOURCE "tsc"
#define ARCH_VDSO_CLOCK_GETTIME "__vdso_clock_gettime"
#define ARCH_VDSO_CLOCK_GETRES "__vdso_clock_getres"

#define ARCH_SIGNAL_CONTEXT 0
#define ARCH_SIGNAL_IP offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP])
#define ARCH_SIGNAL_SP offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP])
#define ARCH_SIGNAL_BP offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP])
#define ARCH_SIGNAL_LINK 0
#define ARCH_SIGNAL_RETURN_CODE 0

#define ARCH_LIBUNWIND_HEADER <libunwind-x86_64.h>
#define ARCH_UNW_IP UNW_X86_64_RIP
#define ARCH_UNW_SP UNW_X86_64_RSP
#define ARCH_UNW_BP UNW_X86_64_RBP
#define ARCH_UNW_LINK (-1)

#define ARCH_RELOCATION_RELATIVE R_X86_64_RELATIVE
#define ARCH_RELOCATES_SYMBOL(type)                                                                \
    ((type) == R_X86_64_GLOB_DAT || (type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_64)

#define ARCH_VERSIONS_pthread_cond_wait "GLIBC_2.2.5", "GLIBC_2.3.2"
#define ARCH_VERSIONS_pthread_cond_timedwait "GLIBC_2.2.5", "GLIBC_2.3.2"
#define ARCH_VERSIONS_pthread_cond_signal "GLIBC_2.2.5", "GLIBC_2.3.2"
#define ARCH_VERSIONS_pthread_cond_broadcast "GLIBC_2.2.5", "GLIBC_2.3.2"
#define ARCH_VERSIONS_posix_spawn "GLIBC_2.2.5", "GLIBC_2.15"
#define ARCH_VERSIONS_posix_spawnp "GLIBC_2.2.5", "GLIBC_2.15"
#define ARCH_VERSIONS_quick_exit "GLIBC_2.10", "GLIBC_2.24"

#define ARCH_HOOK_FRAME() ((hook_frame)__builtin_frame_address(0))

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline uint64_t arch_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

static inline void arch_relax(void)
{
    __builtin_ia32_pause();
}

static inline uint64_t arch_read_to_write(uint64_t *word)
{
    __asm__("orq $0, %0" : "+m"(*word));
    return *word;
}

/* This CPU reads a word within one cache line whole, however it is aligned. */
static inline uint64_t arch_load_pair(const void *first)
{
    typedef uint64_t __attribute__((aligned(4), may_alias)) word;
    return *(const volatile word *)first;
}

static inline void arch_float_restore(uint64_t state)
{
    __builtin_ia32_ldmxcsr((unsigned)state);
}

static inline uint64_t arch_float_reset(void)
{
    enum { DEFAULT_MODE = 0x1f80 };
    uint64_t state = __builtin_ia32_stmxcsr();
    arch_float_restore(DEFAULT_MODE);
    return state;
}

static inline const uintptr_t *arch_frame_record(hook_frame frame)
{
    return (const uintptr_t *)frame;
}

static inline const uintptr_t *arch_caller_sp(hook_frame frame)
{
    return arch_frame_record(frame) + 2;
}

static inline uintptr_t arch_code_address(uintptr_t return_address)
{
    return return_address;
}

static inline const uintptr_t *arch_saved_registers(const uintptr_t *sp, const uintptr_t *caller_sp)
{
    (void)sp;
    return caller_sp - 1 - ARCH_SAVED_REGISTERS;
}

static inline bool arch_pack_saves(struct arch_saves saves, uint64_t frame_words, uint64_t *packed)
{
    *packed = saves.bp;
    return frame_words && saves.ip == 1 && saves.bp >> ARCH_SAVES_BITS == 0;
}

static inline struct arch_saves arch_unpack_saves(uint64_t packed, uint64_t frame_words)
{
    (void)frame_words;
    return (struct arch_saves){1, packed};
}

static inline void arch_write_jump(uint8_t *code, const void *target)
{
    /* endbr64; movabs $target, %rax; jmp *%rax */
    uint8_t jump[ARCH_JUMP_BYTES] = {0xf3, 0x0f, 0x1e, 0xfa, 0x48, 0xb8, [14] = 0xff, 0xe0};
    __builtin_memcpy(jump + 6, &target, sizeof target);
    __builtin_memcpy(code, jump, sizeof jump);
}

#endif
