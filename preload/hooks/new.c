/* An allocator's own operators bypass malloc, so they are recorded here. The C++ runtime's call
 * malloc, or the program's replacements, so they are only forwarded. Every form takes at most three
 * integer arguments, which lets one signature serve them all. */
#include "hooks/new.h"

#include "hooks/real.h"
#include "hooks/serve.h"
#include "record/allocator.h"
#include "sys/kernel.h"
#include "sys/lookup.h"

#include <sys/mman.h>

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

/* A C program may later load C++ that brings operators of its own. With no address, ours are
 * passed over by the loader, just as if they were not there. */
static void withdraw(Elf64_Sym *symbol)
{
    uintptr_t page = page_start((uintptr_t)&symbol->st_value);
    if (SYSCALL(mprotect, page, PAGE_BYTES, PROT_READ | PROT_WRITE) == 0)
        symbol->st_value = 0;
}

void new_resolve(void)
{
    static const char *const names[] = {ALL_FORMS(FORM_NAME)};
    const struct link_map *self = module_of_preload();
    uintptr_t first = UINTPTR_MAX, end = 0;
    for (enum form form = 0; self && form < FORMS; form++) {
        next[form] = lookup_from(self->l_next, names[form]);
        Elf64_Sym *own = next[form] ? NULL : lookup_entry(self, names[form]);
        if (own) {
            first = min_u64(first, page_start((uintptr_t)own));
            end = max_u64(end, (uintptr_t)(own + 1));
            withdraw(own);
        } else if (module_containing(next[form]) != allocator.module) {
            forwarded[form] = next[form];
            new_runtime = module_containing(next[form]);
        }
    }
    if (end)
        SYSCALL(mprotect, first, end - first, PROT_READ);
}

/* Also runs when bad_alloc passes through. */
static void restore_serving(const uint64_t *outer)
{
    local.serving = *outer;
}

static OUT_OF_LINE void *serve_new(size_t bytes, size_t second, size_t third, enum form form,
                                   hook_frame frame)
{
    if (UNLIKELY(!real.resolved))
        real_resolve();
    new_function *allocate = next[form];
    if (!forwarded[form] && sampler_skips(bytes))
        return allocate(bytes, second, third);
    /* The runtime rounds empty and aligned sizes up, so malloc is told what was asked for. */
    __attribute__((cleanup(restore_serving))) uint64_t outer =
        serve_begin((bytes + 1) | (forwarded[form] ? SERVING_FOR_NEW : 0));
    void *block = allocate(bytes, second, third);
    return forwarded[form] ? block : serve_end(block, bytes, 0, outer, frame);
}

static OUT_OF_LINE void serve_delete(void *block, size_t second, size_t third, enum form form,
                                     hook_frame frame)
{
    if (UNLIKELY(!real.resolved))
        real_resolve();
    if (forwarded[form] || !block || sampler_skips_free(block))
        ((delete_function *)next[form])(block, second, third);
    else
        serve_free(block, next[form], second, third, frame);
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
