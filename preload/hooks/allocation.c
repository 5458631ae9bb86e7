#include "hooks/allocation.h"

#include "record/allocator.h"
#include "record/real.h"
#include "sys/loaded.h"

#include <unwind.h>

/* The program's unwinder calls this for ALLOCATION_MAY_THROW. A cleanup attribute
 * would do the same, but would need libgcc_s, and so choose the program's copy of that. */
INTERNAL _Unwind_Reason_Code allocation_on_unwinding(int version, _Unwind_Action actions)
{
    (void)version;
    if (actions & _UA_CLEANUP_PHASE) {
        local.serving = local.resizing = 0;
        if (local.sample_gap_bytes > SAMPLE_GAP_SHIELD / 2)
            local.sample_gap_bytes = options.sample_bytes;
    }
    return _URC_CONTINUE_UNWIND;
}

void allocation_record(void *block, uint64_t bytes, uint64_t key_flags, hook_frame frame)
{
    heap_allocated(block, bytes, key_flags, frame);
}

/* An allocator may build one entry point on another, as operator new on malloc; the outer hook
 * counts that block. Any other caller may be a new_handler or a signal handler, so its block is
 * counted here, and the outer hook looks whether it has been handed the same one. */
void allocation_nested(void *block, uint64_t bytes, uint64_t key_flags, uint64_t outer,
                       hook_frame frame)
{
    const struct link_map *caller = module_containing(hook_caller(frame));
    bool is_own = caller == module_of_preload();
    if (outer & SERVING_FOR_NEW) {
        uint64_t asked_bytes = (outer & ~SERVING_FLAGS) - 1;
        if ((is_own || caller == real.new_runtime) && bytes >= asked_bytes)
            bytes = asked_bytes;
    } else if (is_own || allocator_has_layer(caller)) {
        return;
    }
    allocation_record(block, bytes, key_flags, frame);
    local.serving |= SERVING_HAD_NESTED;
}

bool allocation_was_recorded_below(const void *block)
{
    struct thread *thread = block ? thread_enter(HOOK_FRAME()) : NULL;
    if (!thread)
        return false;
    bool same =
        thread->last_block && shadow_find_around((uintptr_t)block) == (uintptr_t)thread->last_block;
    thread_leave(thread);
    return same;
}
