#include "sys/side_stack.h"

#include "sys/kernel.h"
#include "sys/memory.h"
#include "sys/pool.h"

enum { STACK_BYTES = 128 * KIB };

/* Stacks that no thread is on, each by a cell at its top. */
static PER_IMAGE struct pool tops;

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
    uint8_t *top = pool_take_given(&tops);
    if (!top) {
        uint8_t *stack = memory_take_pages(STACK_BYTES);
        if (!stack)
            return false;
        top = stack + STACK_BYTES - POOL_CELL_BYTES;
    }
    uint64_t mask = signals_block();
    int saved_errno = errno;
    call_on_stack(argument, work, top);
    pool_give(&tops, top);
    errno = saved_errno;
    signals_restore(mask);
    return true;
}
