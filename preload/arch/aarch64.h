/* Include arch/arch.h instead. */
#ifndef ARCH_AARCH64_H
#define ARCH_AARCH64_H

#define ARCH_MOST_PAGE_BYTES 65536
#define ARCH_CACHE_LINE_BYTES 64
#define ARCH_ADDRESS_BITS 48
#define ARCH_JUMP_BYTES 20
#define ARCH_SAVED_REGISTERS 12 /* x29, x30, and x19 to x28 */
#define ARCH_HAS_LINK_REGISTER 1
#define ARCH_SIGNS_RETURNS 1
#define ARCH_CYCLE_CLOCKSOURCE "arch_sys_counter"
#define ARCH_VDSO_CLOCK_GETTIME "__kernel_clock_gettime"
#define ARCH_VDSO_CLOCK_GETRES "__kernel_clock_getres"

#define ARCH_SIGNAL_CONTEXT 128 /* a siginfo_t */
#define ARCH_SIGNAL_IP offsetof(ucontext_t, uc_mcontext.pc)
#define ARCH_SIGNAL_SP offsetof(ucontext_t, uc_mcontext.sp)
#define ARCH_SIGNAL_BP offsetof(ucontext_t, uc_mcontext.regs[29])
#define ARCH_SIGNAL_LINK offsetof(ucontext_t, uc_mcontext.regs[30])
#define ARCH_SIGNAL_RETURN_CODE UINT64_C(0xd4000001d2801168) /* mov x8, #139; svc #0 */

#define ARCH_LIBUNWIND_HEADER <libunwind-aarch64.h>
#define ARCH_UNW_IP UNW_AARCH64_PC
#define ARCH_UNW_SP UNW_AARCH64_SP
#define ARCH_UNW_BP UNW_AARCH64_X29
#define ARCH_UNW_LINK UNW_AARCH64_X30

#define ARCH_RELOCATION_RELATIVE R_AARCH64_RELATIVE
#define ARCH_RELOCATES_SYMBOL(type)                                                                \
    ((type) == R_AARCH64_GLOB_DAT || (type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_ABS64)

/* Where glibc has had only one version, the older is one that no program asks for. */
#define ARCH_VERSIONS_pthread_cond_wait "HEAPLOCK_UNUSED", "GLIBC_2.17"
#define ARCH_VERSIONS_pthread_cond_timedwait "HEAPLOCK_UNUSED", "GLIBC_2.17"
#define ARCH_VERSIONS_pthread_cond_signal "HEAPLOCK_UNUSED", "GLIBC_2.17"
#define ARCH_VERSIONS_pthread_cond_broadcast "HEAPLOCK_UNUSED", "GLIBC_2.17"
#define ARCH_VERSIONS_posix_spawn "HEAPLOCK_UNUSED", "GLIBC_2.17"
#define ARCH_VERSIONS_posix_spawnp "HEAPLOCK_UNUSED", "GLIBC_2.17"
#define ARCH_VERSIONS_quick_exit "GLIBC_2.17", "GLIBC_2.24"

#ifdef __clang__
#define ARCH_SP_ON_ENTRY() __builtin_sponentry()
#else
#define ARCH_SP_ON_ENTRY() __builtin_dwarf_cfa()
#endif

/* A record may lie anywhere in its frame, so its distance from the top goes above its address. */
#define ARCH_HOOK_FRAME() arch_hook_frame(__builtin_frame_address(0), ARCH_SP_ON_ENTRY())

static inline hook_frame arch_hook_frame(const uintptr_t *record, const uintptr_t *caller_sp)
{
    return (hook_frame)((uintptr_t)record | (uintptr_t)(caller_sp - record) << ARCH_ADDRESS_BITS);
}

static inline const uintptr_t *arch_frame_record(hook_frame frame)
{
    return (const uintptr_t *)((uintptr_t)frame & ((UINT64_C(1) << ARCH_ADDRESS_BITS) - 1));
}

static inline const uintptr_t *arch_caller_sp(hook_frame frame)
{
    return arch_frame_record(frame) + ((uintptr_t)frame >> ARCH_ADDRESS_BITS);
}

static inline uintptr_t arch_code_address(uintptr_t return_address)
{
    register uintptr_t link __asm__("x30") = return_address;
    __asm__("hint #7" : "+r"(link)); /* xpaclri, which a CPU that cannot sign passes over */
    return link;
}

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

/* Without the barrier, it could be read before the lock that it times is taken. */
static inline uint64_t arch_cycles(void)
{
    uint64_t count = 0;
    __asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(count));
    return count;
}

static inline void arch_relax(void)
{
    __asm__ volatile("yield");
}

/* Only an atomic instruction would do both at once, and that costs more than the faults. */
static inline uint64_t arch_read_to_write(uint64_t *word) // NOLINT(readability-non-const-parameter)
{
    return *word;
}

static inline uint64_t arch_load_pair(const void *first)
{
    const uint32_t *words = first;
    return __atomic_load_n(words, __ATOMIC_ACQUIRE) |
           (uint64_t)__atomic_load_n(words + 1, __ATOMIC_RELAXED) << 32;
}

static inline void arch_float_restore(uint64_t state)
{
    __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1"
                     :
                     : "r"(state >> 32), "r"(state & UINT32_MAX)
                     : "memory");
}

static inline uint64_t arch_float_reset(void)
{
    uint64_t control = 0, status = 0;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control), "=r"(status));
    arch_float_restore(0);
    return control << 32 | (status & UINT32_MAX);
}

static inline const uintptr_t *arch_saved_registers(const uintptr_t *sp, const uintptr_t *caller_sp)
{
    (void)caller_sp;
    return sp;
}

/* GCC saves registers at the bottom of a frame and Clang at the top, so the return address is
 * placed from the nearer end. Low to high: that distance, which end, and how far below it bp is. */
enum { ARCH_FROM_BOTTOM = 1 << 8, ARCH_BP_SHIFT = 9, ARCH_BP_BIAS = 8 };

static inline bool arch_pack_saves(struct arch_saves saves, uint64_t frame_words, uint64_t *packed)
{
    bool is_near_top = saves.ip < ARCH_FROM_BOTTOM;
    uint64_t distance = is_near_top ? saves.ip : frame_words - saves.ip;
    uint64_t bp = saves.bp ? saves.bp - saves.ip + ARCH_BP_BIAS : 0;
    *packed = distance | (is_near_top ? 0 : ARCH_FROM_BOTTOM) | bp << ARCH_BP_SHIFT;
    return distance < ARCH_FROM_BOTTOM && (!saves.bp || bp - 1 < 2 * ARCH_BP_BIAS - 1);
}

static inline struct arch_saves arch_unpack_saves(uint64_t packed, uint64_t frame_words)
{
    uint64_t distance = packed % ARCH_FROM_BOTTOM, bp = packed >> ARCH_BP_SHIFT;
    uint64_t ip = packed & ARCH_FROM_BOTTOM ? frame_words - distance : distance;
    return (struct arch_saves){ip, bp ? ip + bp - ARCH_BP_BIAS : 0};
}

static inline void arch_write_jump(uint8_t *code, const void *target)
{
    const uint32_t jump[] = {0xd503245f, 0x58000050, 0xd61f0200}; /* bti c; ldr x16, .+8; br x16 */
    __builtin_memcpy(code, jump, sizeof jump);
    __builtin_memcpy(code + sizeof jump, &target, sizeof target);
    __builtin___clear_cache((char *)code, (char *)code + ARCH_JUMP_BYTES);
}

#endif
