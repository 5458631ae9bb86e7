/* Linked into a test build of the recorder. On every event it walks the stack again with libgcc's
 * unwinder, which shares no code or cache with ours, and aborts if the two disagree. */
#include "sys/text.h"
#include "unwind/frames.h"
#include "unwind/stack.h"

#include <stdlib.h>
#include <unwind.h>

enum { MAX_FRAMES = 1024 };

struct plain_walk {
    hook_frame frame;
    size_t count;
    bool comparable;
    struct step steps[MAX_FRAMES];
};

static uint64_t checked, skipped;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct plain_walk *walk = argument;
    int interrupted = 0;
    uintptr_t ip = _Unwind_GetIPInfo(context, &interrupted);
    if (!ip || (!walk->count && _Unwind_GetCFA(context) != (uintptr_t)arch_caller_sp(walk->frame)))
        return _URC_NO_REASON;
    uint64_t rule = frames_rule(ip - !interrupted);
    /* libgcc stops where there is no table, and the recorder may go on by frame pointers. */
    walk->comparable = rule_kind(rule) == RULE_OUTERMOST;
    walk->steps[MAX_FRAMES - ++walk->count] = (struct step){.frame = rule_frame(rule)};
    return walk->count < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void stack_cross_check(hook_frame frame, uint32_t node)
{
    struct plain_walk walk;
    walk.frame = frame;
    walk.count = 0;
    walk.comparable = false;
    _Unwind_Backtrace(add_frame, &walk);
    if (!walk.comparable) {
        ADD(skipped, 1);
        return;
    }
    tree_extend(0, walk.steps + MAX_FRAMES - walk.count, walk.count);
    if (walk.steps[MAX_FRAMES - 1].node != node) {
        WARN("cross-check: the stacks differ");
        abort();
    }
    ADD(checked, 1);
}

__attribute__((destructor)) static void print_counts(void)
{
    char buffer[96];
    struct text text = TEXT_IN(buffer);
    text_add(&text, "cross-check: agreed ");
    text_add_number(&text, checked, 10);
    text_add(&text, ", skipped ");
    text_add_number(&text, skipped, 10);
    WARN(buffer);
}
