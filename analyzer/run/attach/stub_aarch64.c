/* No instruction sets every register and the pc at once. So a thread that has lost its tracer goes
 * back by rt_sigreturn, through a frame that `resume` holds. */
#include "run/attach/stub.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    STACK_BYTES = 256 << 10,
    CONTEXT = sizeof(siginfo_t), /* in the frame, as is the next */
    VECTORS = CONTEXT + offsetof(ucontext_t, uc_mcontext.__reserved),
    FRAME_BYTES = VECTORS + sizeof(struct fpsimd_context) + sizeof(struct _aarch64_ctx),
    BRANCH_TYPE_AND_STEP_BITS = 3 << 10 | 1 << 21,
    BORROWED_REGISTER = 7, /* the kernel puts it back itself after a stop at a system call */
};

_Static_assert(FRAME_BYTES <= sizeof((struct stub_call *)0)->resume, "the frame must fit");

#define FIELD(name) [name] "i"(offsetof(struct stub_call, name))
#define IN_FRAME(offset) "i"(offsetof(struct stub_call, resume) + (offset))
#define EACH_FOUR_VECTORS(operation)                                                               \
    "    add x0, x19, %[vectors]\n"                                                                \
    "    .irp four, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d, v16.2d-v19.2d, "        \
    "v20.2d-v23.2d, v24.2d-v27.2d, v28.2d-v31.2d\n"                                                \
    "    " operation " {\\four}, [x0], 64\n"                                                       \
    "    .endr\n"

/* A function only so that the code can have operands. x19 points at the call. */
// NOLINTNEXTLINE(readability-function-size): it is one statement
__attribute__((used)) static void define_stub(void)
{
    // clang-format off
    __asm__(".pushsection .rodata\n"
            ".balign 4\n"
            ".globl stub_code, stub_signalled, stub_code_end\n"
            "stub_code:\n"
            "    mov x0, %[set_mask]\n"
            "    add x1, x19, %[blocked_mask]\n"
            "    mov x2, 0\n"
            "    mov x3, 8\n"
            "    mov x8, %[sigprocmask]\n"
            "    svc 0\n"
            EACH_FOUR_VECTORS("st1")
            "    mrs x25, fpsr\n"
            "    mrs x26, fpcr\n"
            "    str w25, [x19, %[vectors] - 8]\n"
            "    str w26, [x19, %[vectors] - 4]\n"
            "    mov x0, 0\n"
            "    mov x1, %[stack_bytes]\n"
            "    mov x2, %[protection]\n"
            "    mov x3, %[flags]\n"
            "    mov x4, -1\n"
            "    mov x5, 0\n"
            "    mov x8, %[mmap]\n"
            "    svc 0\n"
            "    tbnz x0, 63, 6f\n"
            "    mov x20, x0\n"
            "    add sp, x0, %[stack_bytes]\n"
            "    ldr x9, [x19, %[errno_location]]\n"
            "    blr x9\n"
            "    mov x21, x0\n"
            "    ldr w22, [x21]\n"
            "    ldr x9, [x19, %[dlerror_offset]]\n"
            "    add x23, x19, %[scratch]\n"
            "    cbz x9, 2f\n"
            "    add x23, x21, x9\n"
            "2:  ldr x24, [x23]\n"
            "    str xzr, [x23]\n"
            "    ldr x0, [x19, %[lock]]\n"
            "    cbz x0, 3f\n"
            "    ldr x9, [x19, %[try_lock]]\n"
            "    blr x9\n"
            "    cbnz w0, 5f\n"
            "3:  ldp x0, x1, [x19, %[arguments]]\n"
            "    ldp x2, x3, [x19, %[arguments] + 16]\n"
            "    ldr x4, [x19, %[arguments] + 32]\n"
            "    ldr x9, [x19, %[function]]\n"
            "    blr x9\n"
            "    str x0, [x19, %[result]]\n"
            "    str x19, [x19, %[was_called]]\n"
            "    ldr x9, [x19, %[explain]]\n"
            "    cbz x9, 4f\n"
            "    cbnz x0, 4f\n"
            "    blr x9\n"
            "    str x0, [x19, %[explanation]]\n"
            "4:  ldr x0, [x19, %[lock]]\n"
            "    cbz x0, 5f\n"
            "    ldr x9, [x19, %[unlock]]\n"
            "    blr x9\n"
            "5:  str x24, [x23]\n"
            "    str w22, [x21]\n"
            EACH_FOUR_VECTORS("ld1")
            "    msr fpsr, x25\n"
            "    msr fpcr, x26\n"
            "    mov sp, x19\n"
            "    mov x0, x20\n"
            "    mov x1, %[stack_bytes]\n"
            "    mov x8, %[munmap]\n"
            "    svc 0\n"
            "6:  ldp x0, x1, [x19, %[pid]]\n"
            "    ldr x2, [x19, %[pid] + 16]\n"
            "    ldr x7, [x19, %[borrowed]]\n"
            "    mov x8, %[tgkill]\n"
            "    svc 0\n"
            "stub_signalled:\n"
            "    add sp, x19, %[resume]\n"
            "    mov x8, %[sigreturn]\n"
            "    svc 0\n"
            "stub_code_end:\n"
            ".popsection"
        // clang-format on
        :
        : FIELD(function), FIELD(arguments), FIELD(explain), FIELD(lock), FIELD(try_lock),
          FIELD(unlock), FIELD(errno_location), FIELD(dlerror_offset), FIELD(blocked_mask),
          FIELD(pid), FIELD(was_called), FIELD(result), FIELD(explanation), FIELD(scratch),
          FIELD(resume), [vectors] IN_FRAME(VECTORS + offsetof(struct fpsimd_context, vregs)),
          [borrowed] IN_FRAME(CONTEXT + offsetof(ucontext_t, uc_mcontext.regs[BORROWED_REGISTER])),
          [stack_bytes] "i"(STACK_BYTES), [mmap] "i"(SYS_mmap),
          [protection] "i"(PROT_READ | PROT_WRITE), [flags] "i"(MAP_PRIVATE | MAP_ANONYMOUS),
          [munmap] "i"(SYS_munmap), [tgkill] "i"(SYS_tgkill), [sigreturn] "i"(SYS_rt_sigreturn),
          [sigprocmask] "i"(SYS_rt_sigprocmask), [set_mask] "i"(SIG_SETMASK));
}

struct user_regs_struct stub_enter(struct stub_call *call, uint64_t address, uint64_t code,
                                   const struct cpu_state *held)
{
    struct user_regs_struct old = cpu_will_restart(held) ? cpu_call_again(held) : held->registers;
    /* Invalid flags leave the signal stack as it is. */
    ucontext_t context = {.uc_stack.ss_flags = -1,
                          .uc_mcontext = {.sp = old.sp, .pc = old.pc, .pstate = old.pstate}};
    const struct _aarch64_ctx vectors = {FPSIMD_MAGIC, sizeof(struct fpsimd_context)};
    memcpy(&context.uc_sigmask, &call->old_mask, sizeof call->old_mask);
    memcpy(context.uc_mcontext.regs, old.regs, sizeof old.regs);
    memcpy(context.uc_mcontext.__reserved, &vectors, sizeof vectors);
    memcpy((char *)call->resume + CONTEXT, &context, FRAME_BYTES - CONTEXT);

    struct user_regs_struct start = held->registers;
    start.pc = code;
    start.regs[19] = start.sp = address;
    start.regs[29] = 0;
    start.pstate &= ~(unsigned long long)BRANCH_TYPE_AND_STEP_BITS;
    return start;
}

/* The kernel's struct user_sve_header, whose file clashes with glibc's. */
struct sve_header {
    uint32_t bytes, most_bytes;
    uint16_t length, most_length, is_in_use, reserved;
};

/* Any system call cuts SVE's registers down to the part that the stub saves, and ends SME's
 * streaming mode. */
bool stub_can_restore(pid_t pid)
{
    enum { NT_STREAMING_SVE = 0x40b };
    struct sve_header streaming = {0};
    cpu_exchange(PTRACE_GETREGSET, pid, NT_STREAMING_SVE, &streaming, sizeof streaming);
    return !(streaming.is_in_use & 1);
}

void stub_restore_vectors(pid_t pid, const void *vectors, size_t bytes)
{
    const struct sve_header *header = vectors;
    if (bytes > sizeof(struct user_fpsimd_struct) + sizeof *header && header->is_in_use & 1)
        cpu_exchange(PTRACE_SETREGSET, pid, NT_ARM_SVE, (void *)vectors, bytes);
}

struct registers stub_registers_to_unwind(const struct user_regs_struct *held)
{
    struct registers registers = {.pc = held->pc, .known = UINT32_MAX};
    memcpy(registers.values, held->regs, sizeof held->regs);
    registers.values[MACHINE_SP] = held->sp;
    return registers;
}
