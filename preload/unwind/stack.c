#include "unwind/stack.h"

struct known_stack *stack_capture(struct unwinder *unwinder, hook_frame frame)
{
    struct known_stack *guess = stack_guess(unwinder, frame);
    return LIKELY(stack_is_complete(guess)) ? guess : stack_complete(unwinder, frame, guess);
}
