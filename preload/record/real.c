#include "record/real.h"

#include "record/allocator.h"
#include "record/sampler.h"
#include "record/withdrawal.h"
#include "sys/lookup.h"

static void *resolve_then_malloc(size_t bytes)
{
    return REAL(malloc)(bytes);
}

static void resolve_then_free(void *block)
{
    REAL(free)(block);
}

struct real real = {.malloc = resolve_then_malloc, .free = resolve_then_free};

/* The definition that our own hides, if there is one. */
static void *find_or_withdraw(const char *name)
{
    void *next = lookup_hidden(name, NULL);
    if (!next)
        withdraw(name);
    return next;
}

static void *shielded_malloc(size_t bytes)
{
    return UNSAMPLED(real.malloc(bytes));
}

static void resolve_allocator(void)
{
    allocator_identify(real.malloc);
#define ADD_LAYER(name) allocator_add_layer(real.name);
    REAL_ALLOCATION_FUNCTIONS(ADD_LAYER)
    real.unsampled_malloc = allocator.is_glibc ? real.malloc : shielded_malloc;
}

static void resolve_operators(void)
{
#define FORM_NAME(name) #name,
    static const char *const names[] = {OPERATOR_FORMS(FORM_NAME)};
    for (enum operator_form form = 0; form < FORMS; form++) {
        void *next = real.operators[form] = find_or_withdraw(names[form]);
        real.forwarded[form] = next && module_containing(next) != allocator.module ? next : NULL;
        if (real.forwarded[form])
            real.new_runtime = module_containing(next);
    }
}

static void resolve_allocator_calls(void)
{
#define CALL_NAME(name, ...) #name,
    static const char *const names[] = {ALLOCATOR_CALLS(CALL_NAME)};
    bool is_there = false;
    for (enum allocator_call call = 0; call < ALLOCATOR_CALL_COUNT; call++) {
        bool is_first = call == CALL_mallocx || call == CALL_mi_malloc || call == CALL_tc_malloc;
        if (is_first || is_there)
            real.allocator_calls[call] = find_or_withdraw(names[call]);
        else
            withdraw(names[call]);
        is_there = is_first ? real.allocator_calls[call] != NULL : is_there;
        if (is_first && is_there) {
            allocator_add_layer(real.allocator_calls[call]);
            allocator.packs_blocks = true;
        }
    }
}

/* A lock is tried only by the runtime that would have set it. */
static void resolve_openmp(void)
{
#define RESOLVE_LOCK(set, unset, test)                                                             \
    real.set = find_or_withdraw(#set);                                                             \
    real.unset = find_or_withdraw(#unset);                                                         \
    real.test = real.set ? lookup_in(module_containing(real.set), #test) : NULL;
    OPENMP_LOCKS(RESOLVE_LOCK)
}

void real_resolve_again(void)
{
#define RESOLVE(name) real.name = lookup_hidden(#name, NULL);
#define RESOLVE_VERSIONS(name, older, current)                                                     \
    real.old_##name = lookup_hidden(#name, older);                                                 \
    real.name = lookup_hidden(#name, current);
#define RESOLVE_BOTH(name) WITH_VERSIONS(RESOLVE_VERSIONS, name, ARCH_VERSIONS_##name)
    REAL_FUNCTIONS(RESOLVE)
    REAL_VERSIONED_FUNCTIONS(RESOLVE_BOTH)

    struct loaded_module loader;
    loaded_init(lookup_hidden("_dl_find_object", NULL));
    if (loaded_find((void *)_r_debug.r_brk, &loader)) {
        real.loader_start = loader.start;
        real.loader_bytes = loader.end - loader.start;
    }
    resolve_allocator();
    real.is_postgres = lookup_entry(module_of_program(), "PostgresMain");

    if (!loaded_late)
        withdrawal_begin();
#define RESOLVE_OPTIONAL(name) real.name = find_or_withdraw(#name);
    REAL_OPTIONAL_FUNCTIONS(RESOLVE_OPTIONAL)
    resolve_operators();
    resolve_openmp();
    resolve_allocator_calls();
    if (!loaded_late)
        withdrawal_end();
    STORE(real.resolved, true);
}

void real_resolve(void)
{
    if (!LOAD(real.resolved))
        real_resolve_again();
}
