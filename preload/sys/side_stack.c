#include "sys/side_stack.h"

#include "sys/kernel.h"
#include "sys/memory.h"

enum { STACK_BYTES = 128 * KIB };

static PER_IMAGE uint8_t *stack;
static PER_IMAGE bool in_use;

INTERNAL void call_on_stack(void *argument, void (*work)(void *), void *top);
__asm__(".pushsection .text\n"
        ".globl call_on_stack\n"
        ".hidden call_on_stack\n"
        ".type call_on_stack, @function\n"
        "call_on_stack:\n"
        "    .cfi_startproc\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    mov %rdx, %rsp\n"
        "    call *%rsi\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n"
        ".popsection");

bool side_stack_run(void (*work)(void *), void *argument)
{
    if (in_use) {
        work(argument);
        return true;
    }
    if (!stack && !(stack = memory_map(STACK_BYTES)))
        return false;
    uint64_t mask = signals_block();
    int saved_errno = errno;
    in_use = true;
    call_on_stack(argument, work, stack + STACK_BYTES);
    in_use = false;
    errno = saved_errno;
    signals_restore(mask);
    return true;
}
