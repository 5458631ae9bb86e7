#include "sys/side_stack.h"

#include "sys/kernel.h"
#include "sys/memory.h"
#include "sys/pool.h"

enum { STACK_BYTES = 128 * KIB };

/* Stacks that no thread is on, each by a cell at its top. */
static PER_IMAGE struct pool tops;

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
    arch_call_on_stack(argument, work, top);
    pool_give(&tops, top);
    errno = saved_errno;
    signals_restore(mask);
    return true;
}
