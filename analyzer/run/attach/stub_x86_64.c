#include "run/attach/stub.h"

#include <cpuid.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    STACK_BYTES = 256 << 10,
    VECTOR_BYTES = 4096,
    VECTOR_STATES = 0x800ff, /* x87, SSE, AVX, AVX-512 and APX: all that C code may change */
    TRAP_AND_DIRECTION_FLAGS = 0x500,
};

#define FIELD(name) [name] "i"(offsetof(struct stub_call, name))

/* A function only so that the code can have operands. rbx points at the call. */
// NOLINTNEXTLINE(readability-function-size): it is one statement
__attribute__((used)) static void define_stub(void)
{
    __asm__(".pushsection .rodata\n"
            ".globl stub_code, stub_signalled, stub_code_end\n"
            "stub_code:\n"
            "    lea %c[blocked_mask](%%rbx), %%rsi\n"
            "    call 8f\n"
            "    mov %[mmap], %%eax\n"
            "    xor %%edi, %%edi\n"
            "    mov %[stack_bytes], %%esi\n"
            "    mov %[protection], %%edx\n"
            "    mov %[flags], %%r10d\n"
            "    or $-1, %%r8\n"
            "    xor %%r9d, %%r9d\n"
            "    syscall\n"
            "    test %%rax, %%rax\n"
            "    js 7f\n"
            "    mov %%rax, %%r12\n"
            "    lea %c[stack_top](%%rax), %%rsp\n"
            "    fxsave64 (%%rsp)\n"
            "    mov %c[cpu_features](%%rbx), %%rax\n"
            "    xor %%edx, %%edx\n"
            "    test %%eax, %%eax\n"
            "    jz 1f\n"
            "    xsave64 (%%rsp)\n"
            "1:  call *%c[errno_location](%%rbx)\n"
            "    mov %%rax, %%r13\n"
            "    mov (%%rax), %%r14d\n"
            "    mov %c[dlerror_offset](%%rbx), %%rcx\n"
            "    lea %c[scratch](%%rbx), %%rbp\n"
            "    jrcxz 2f\n"
            "    lea (%%rax,%%rcx), %%rbp\n"
            "2:  xor %%r15d, %%r15d\n"
            "    xchg %%r15, (%%rbp)\n"
            "    mov %c[lock](%%rbx), %%rdi\n"
            "    test %%rdi, %%rdi\n"
            "    jz 3f\n"
            "    call *%c[try_lock](%%rbx)\n"
            "    test %%eax, %%eax\n"
            "    jnz 5f\n"
            "3:  mov %c[arguments](%%rbx), %%rdi\n"
            "    mov %c[arguments]+8(%%rbx), %%rsi\n"
            "    mov %c[arguments]+16(%%rbx), %%rdx\n"
            "    mov %c[arguments]+24(%%rbx), %%rcx\n"
            "    mov %c[arguments]+32(%%rbx), %%r8\n"
            "    call *%c[function](%%rbx)\n"
            "    mov %%rax, %c[result](%%rbx)\n"
            "    incb %c[was_called](%%rbx)\n"
            "    mov %c[explain](%%rbx), %%rcx\n"
            "    jrcxz 4f\n"
            "    test %%rax, %%rax\n"
            "    jnz 4f\n"
            "    call *%%rcx\n"
            "    mov %%rax, %c[explanation](%%rbx)\n"
            "4:  mov %c[lock](%%rbx), %%rdi\n"
            "    test %%rdi, %%rdi\n"
            "    jz 5f\n"
            "    call *%c[unlock](%%rbx)\n"
            "5:  mov %%r15, (%%rbp)\n"
            "    mov %%r14d, (%%r13)\n"
            "    fxrstor64 (%%rsp)\n"
            "    mov %c[cpu_features](%%rbx), %%rax\n"
            "    xor %%edx, %%edx\n"
            "    test %%eax, %%eax\n"
            "    jz 6f\n"
            "    xrstor64 (%%rsp)\n"
            "6:  mov %%rbx, %%rsp\n"
            "    mov %[munmap], %%eax\n"
            "    mov %%r12, %%rdi\n"
            "    mov %[stack_bytes], %%esi\n"
            "    syscall\n"
            "7:  mov %[tgkill], %%eax\n"
            "    mov %c[pid](%%rbx), %%edi\n"
            "    mov %c[pid]+8(%%rbx), %%esi\n"
            "    mov %c[pid]+16(%%rbx), %%edx\n"
            "    syscall\n"
            "stub_signalled:\n"
            "    lea %c[blocked_mask]+8(%%rbx), %%rsi\n"
            "    call 8f\n"
            "    lea %c[resume](%%rbx), %%rsp\n"
            "    .irp register, rax, rdx, rcx, rbx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, "
            "r14, r15\n"
            "    pop %%\\register\n"
            "    .endr\n"
            "    iretq\n"
            "8:  mov %[sigprocmask], %%eax\n"
            "    mov %[set_mask], %%edi\n"
            "    xor %%edx, %%edx\n"
            "    mov $8, %%r10d\n"
            "    syscall\n"
            "    ret\n"
            "stub_code_end:\n"
            ".popsection"
            :
            : FIELD(function), FIELD(arguments), FIELD(explain), FIELD(lock), FIELD(try_lock),
              FIELD(unlock), FIELD(errno_location), FIELD(dlerror_offset), FIELD(blocked_mask),
              FIELD(pid), FIELD(was_called), FIELD(result), FIELD(explanation), FIELD(cpu_features),
              FIELD(scratch), FIELD(resume), [stack_bytes] "i"(STACK_BYTES),
              [stack_top] "i"(STACK_BYTES - VECTOR_BYTES), [mmap] "i"(SYS_mmap),
              [protection] "i"(PROT_READ | PROT_WRITE), [flags] "i"(MAP_PRIVATE | MAP_ANONYMOUS),
              [munmap] "i"(SYS_munmap), [tgkill] "i"(SYS_tgkill),
              [sigprocmask] "i"(SYS_rt_sigprocmask), [set_mask] "i"(SIG_SETMASK));
}

static bool has_xsave(void)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_OSXSAVE;
}

struct user_regs_struct stub_enter(struct stub_call *call, uint64_t address, uint64_t code,
                                   const struct cpu_state *held)
{
    struct cpu_state again = *held;
    if (again.result == RESTART_BY_BLOCK)
        again.call.number = SYS_restart_syscall;
    struct user_regs_struct start = held->registers;
    struct user_regs_struct old = cpu_will_restart(held) ? cpu_call_again(&again) : start;
    const uint64_t resume[] = {old.rax, old.rdx, old.rcx, old.rbx,    old.rsi, old.rdi, old.rbp,
                               old.r8,  old.r9,  old.r10, old.r11,    old.r12, old.r13, old.r14,
                               old.r15, old.rip, old.cs,  old.eflags, old.rsp, old.ss};
    memcpy(call->resume, resume, sizeof resume);
    call->cpu_features = has_xsave() ? VECTOR_STATES : 0;
    start.rip = code;
    start.rbx = start.rsp = address;
    start.orig_rax = ~0ULL;
    start.eflags &= ~(unsigned long long)TRAP_AND_DIRECTION_FLAGS;
    return start;
}

bool stub_can_restore(pid_t pid)
{
    (void)pid;
    return true;
}

void stub_restore_vectors(pid_t pid, const void *vectors, size_t bytes)
{
    (void)pid;
    (void)vectors;
    (void)bytes;
}

struct registers stub_registers_to_unwind(const struct user_regs_struct *held)
{
    return (struct registers){held->rip,
                              {held->rax, held->rdx, held->rcx, held->rbx, held->rsi, held->rdi,
                               held->rbp, held->rsp, held->r8, held->r9, held->r10, held->r11,
                               held->r12, held->r13, held->r14, held->r15},
                              (1 << MACHINE_REGISTERS) - 1};
}
