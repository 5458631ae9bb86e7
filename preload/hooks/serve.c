#include "hooks/serve.h"

#include "hooks/new.h"
#include "record/allocator.h"
#include "sys/lookup.h"

void serve_record(void *block, uint64_t bytes, uint64_t key_flags, hook_frame frame)
{
    heap_allocated(block, bytes, key_flags, frame);
}

/* An allocator may build one entry point on another, as operator new on malloc; the outer hook
 * counts that block. Anything else, such as a new_handler or a signal handler, is the target's. */
void serve_nested(void *block, uint64_t bytes, uint64_t key_flags, uint64_t outer, hook_frame frame)
{
    const struct link_map *caller = module_containing((void *)frame[1]);
    bool is_own = caller == module_of_preload();
    if (outer & SERVING_FOR_NEW) {
        uint64_t asked_bytes = (outer & ~SERVING_FOR_NEW) - 1;
        if ((is_own || caller == new_runtime) && bytes >= asked_bytes)
            bytes = asked_bytes;
    } else if (is_own || caller == allocator.module) {
        return;
    }
    serve_record(block, bytes, key_flags, frame);
}
