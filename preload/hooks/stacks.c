/* A stack for a coroutine or for signals may be an array on the thread's own stack. While that is
 * in use, the frames that it interrupted lie below the stack pointer, and a leak check has to know.
 */
#include "hooks/hook.h"
#include "record/inspection.h"

static OUT_OF_LINE void note_stack(const stack_t *stack)
{
    const struct thread *thread = thread_peek();
    uintptr_t start = (uintptr_t)stack->ss_sp;
    if (thread && start > (uintptr_t)__builtin_frame_address(0) &&
        start < thread->unwinder.last_walk.bounds.top)
        inspection_note(HL_LAYOUT_NESTED_STACKS);
}

/* It must end in a jump, since further arguments are on the stack. */
HOOK void hook_makecontext(ucontext_t *context, void (*function)(void), int count, long a, long b,
                           long c)
{
    note_stack(&context->uc_stack);
    REAL(makecontext)(context, function, count, a, b, c);
}

HOOK int hook_sigaltstack(const stack_t *stack, stack_t *old)
{
    int result = REAL(sigaltstack)(stack, old);
    if (result == 0 && stack)
        note_stack(stack);
    return result;
}

EXPORT_AS(hook_makecontext, makecontext);
EXPORT(sigaltstack);
