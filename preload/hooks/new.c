/* An allocator's own operators bypass malloc, so they are recorded here. The C++ runtime's call
 * malloc, or the program's replacements, so they are only forwarded. Every form takes at most three
 * integer arguments, which lets one signature serve them all. */
#include "hooks/new.h"

#include "hooks/real.h"
#include "hooks/serve.h"
#include "record/allocator.h"
#include "sys/loaded.h"

#include <unwind.h>

// clang-format off
#define PLAIN_NEW_FORMS(X) \
    X(_Znwm) X(_Znam) X(_ZnwmRKSt9nothrow_t) X(_ZnamRKSt9nothrow_t)
#define ALIGNED_NEW_FORMS(X) \
    X(_ZnwmSt11align_val_t) X(_ZnamSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t)
#define DELETE_FORMS(X) \
    X(_ZdlPv) X(_ZdaPv) X(_ZdlPvm) X(_ZdaPvm) X(_ZdlPvRKSt9nothrow_t) X(_ZdaPvRKSt9nothrow_t) \
    X(_ZdlPvSt11align_val_t) X(_ZdaPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) \
    X(_ZdaPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
// clang-format on
#define ALL_FORMS(X) PLAIN_NEW_FORMS(X) ALIGNED_NEW_FORMS(X) DELETE_FORMS(X)

#define FORM_NUMBER(name) FORM##name,
#define FORM_NAME(name) #name,

enum form { ALL_FORMS(FORM_NUMBER) FORMS };

typedef void *new_function(size_t, size_t, size_t);
typedef void delete_function(void *, size_t, size_t);

const struct link_map *new_runtime;
static void *next[FORMS];      /* what the program would have called */
static void *forwarded[FORMS]; /* the same, unless it is the allocator's */

void new_resolve(void)
{
    static const char *const names[] = {ALL_FORMS(FORM_NAME)};
    for (enum form form = 0; form < FORMS; form++) {
        next[form] = real_find_or_withdraw(names[form]);
        if (next[form] && module_containing(next[form]) != allocator.module) {
            forwarded[form] = next[form];
            new_runtime = module_containing(next[form]);
        }
    }
}

/* The program's unwinder calls this as bad_alloc passes through serve_new. A cleanup attribute
 * would do the same, but would need libgcc_s, and so choose the program's copy of that. */
static __attribute__((used)) _Unwind_Reason_Code on_unwinding(int version, _Unwind_Action actions)
{
    (void)version;
    if (actions & _UA_CLEANUP_PHASE) {
        local.serving = 0;
        if (local.sample_gap_bytes > SAMPLE_GAP_SHIELD / 2)
            local.sample_gap_bytes = options.sample_bytes;
    }
    return _URC_CONTINUE_UNWIND;
}

static OUT_OF_LINE void *serve_new(size_t bytes, size_t second, size_t third, enum form form,
                                   hook_frame frame)
{
    __asm__ volatile(".cfi_personality 0x1b, on_unwinding"); /* 0x1b: a relative address */
    if (UNLIKELY(!real.resolved))
        real_resolve();
    new_function *allocate = next[form];
    if (!forwarded[form] && sampler_skips(bytes))
        return UNSAMPLED(allocate(bytes, second, third));
    /* The runtime rounds empty and aligned sizes up, so malloc is told what was asked for. */
    uint64_t outer = serve_begin((bytes + 1) | (forwarded[form] ? SERVING_FOR_NEW : 0));
    void *block = allocate(bytes, second, third);
    return serve_end(forwarded[form] ? NULL : block, bytes, 0, outer, frame) ?: block;
}

static OUT_OF_LINE void serve_delete(void *block, size_t second, size_t third, enum form form,
                                     hook_frame frame)
{
    if (UNLIKELY(!real.resolved))
        real_resolve();
    if (forwarded[form])
        ((delete_function *)next[form])(block, second, third);
    else
        serve_release(block, next[form], second, third, frame);
}

#define DEFINE_NEW(name, is_plain)                                                                 \
    EXPORTED void *name(size_t bytes, size_t second, size_t third)                                 \
    {                                                                                              \
        if (LIKELY((is_plain) && forwarded[FORM##name] && bytes))                                  \
            return ((new_function *)forwarded[FORM##name])(bytes, second, third);                  \
        void *block = serve_new(bytes, second, third, FORM##name, HOOK_FRAME());                   \
        KEEP_FRAME();                                                                              \
        return block;                                                                              \
    }
#define DEFINE_PLAIN_NEW(name) DEFINE_NEW(name, true)
#define DEFINE_ALIGNED_NEW(name) DEFINE_NEW(name, false)
#define DEFINE_DELETE(name)                                                                        \
    EXPORTED void name(void *block, size_t second, size_t third)                                   \
    {                                                                                              \
        if (LIKELY(forwarded[FORM##name])) {                                                       \
            ((delete_function *)forwarded[FORM##name])(block, second, third);                      \
            return;                                                                                \
        }                                                                                          \
        serve_delete(block, second, third, FORM##name, HOOK_FRAME());                              \
        KEEP_FRAME();                                                                              \
    }

PLAIN_NEW_FORMS(DEFINE_PLAIN_NEW)
ALIGNED_NEW_FORMS(DEFINE_ALIGNED_NEW)
DELETE_FORMS(DEFINE_DELETE)
