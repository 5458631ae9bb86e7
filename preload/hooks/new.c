/* An allocator's own operators bypass malloc, so they are recorded here. The C++ runtime's call
 * malloc, or the program's replacements, so they are only forwarded. Every form takes at most three
 * integer arguments, which lets one signature serve them all. */
#include "hooks/allocation.h"
#include "hooks/hook.h"

typedef void *new_function(size_t, size_t, size_t);
typedef void delete_function(void *, size_t, size_t);

static OUT_OF_LINE void *record_new(size_t bytes, size_t second, size_t third,
                                    enum operator_form form, hook_frame frame)
{
    ALLOCATION_MAY_THROW();
    if (UNLIKELY(!real.resolved))
        real_resolve();
    new_function *allocate = real.operators[form];
    if (!real.forwarded[form] && sampler_skips(bytes))
        return UNSAMPLED(allocate(bytes, second, third));
    /* The runtime rounds empty and aligned sizes up, so malloc is told what was asked for. */
    uint64_t outer =
        allocator_call_begin((bytes + 1) | (real.forwarded[form] ? SERVING_FOR_NEW : 0));
    void *block = allocate(bytes, second, third);
    return allocator_call_end(real.forwarded[form] ? NULL : block, bytes, 0, outer, frame) ?: block;
}

static OUT_OF_LINE void record_delete(void *block, size_t second, size_t third,
                                      enum operator_form form, hook_frame frame)
{
    if (UNLIKELY(!real.resolved))
        real_resolve();
    if (real.forwarded[form])
        ((delete_function *)real.operators[form])(block, second, third);
    else
        allocation_release(block, real.operators[form], second, third, frame);
}

#define DEFINE_NEW(name, is_plain)                                                                 \
    HOOK void *hook_##name(size_t bytes, size_t second, size_t third)                              \
    {                                                                                              \
        if (LIKELY((is_plain) && real.forwarded[FORM##name] && bytes))                             \
            return ((new_function *)real.forwarded[FORM##name])(bytes, second, third);             \
        void *block = record_new(bytes, second, third, FORM##name, HOOK_FRAME());                  \
        KEEP_FRAME();                                                                              \
        return block;                                                                              \
    }
#define DEFINE_PLAIN_NEW(name) DEFINE_NEW(name, true)
#define DEFINE_ALIGNED_NEW(name) DEFINE_NEW(name, false)
#define DEFINE_DELETE(name)                                                                        \
    HOOK void hook_##name(void *block, size_t second, size_t third)                                \
    {                                                                                              \
        if (LIKELY(real.forwarded[FORM##name])) {                                                  \
            ((delete_function *)real.forwarded[FORM##name])(block, second, third);                 \
            return;                                                                                \
        }                                                                                          \
        record_delete(block, second, third, FORM##name, HOOK_FRAME());                             \
        KEEP_FRAME();                                                                              \
    }

PLAIN_NEW_FORMS(DEFINE_PLAIN_NEW)
ALIGNED_NEW_FORMS(DEFINE_ALIGNED_NEW)
DELETE_FORMS(DEFINE_DELETE)

#define EXPORT_OPERATOR(name) EXPORT_AS(hook_##name, name);
OPERATOR_FORMS(EXPORT_OPERATOR)
