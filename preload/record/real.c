#include "record/real.h"

#include "record/allocator.h"
#include "record/sampler.h"
#include "sys/kernel.h"
#include "sys/lookup.h"

#include <sys/mman.h>

static void *resolve_then_malloc(size_t bytes)
{
    return REAL(malloc)(bytes);
}

static void resolve_then_free(void *block)
{
    REAL(free)(block);
}

struct real real = {.malloc = resolve_then_malloc, .free = resolve_then_free};
static bool may_withdraw;

/* The definition that our own hides. If there is none, the hook is withdrawn: the loader then
 * passes over it, and a library that is loaded later may bring its own. */
static void *find_or_withdraw(const char *name)
{
    void *next = lookup_from(module_of_preload()->l_next, name);
    Elf64_Sym *own = next ? NULL : lookup_entry(module_of_preload(), name);
    if (own && may_withdraw)
        own->st_value = 0;
    return next;
}

static long protect_own_symbols(int protection)
{
    uintptr_t first = page_start((uintptr_t)dynamic_table(module_of_preload(), DT_SYMTAB));
    uintptr_t end = (uintptr_t)dynamic_table(module_of_preload(), DT_STRTAB);
    return SYSCALL(mprotect, first, end - first, protection);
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
        if (next && module_containing(next) != allocator.module) {
            real.forwarded[form] = next;
            real.new_runtime = module_containing(next);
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

void real_resolve(void)
{
    if (real.resolved)
        return;
    const struct link_map *next = module_of_preload()->l_next;
#define RESOLVE(name) real.name = lookup_from(next, #name);
#define RESOLVE_VERSIONS(name, older, current)                                                     \
    real.old_##name = lookup_version_from(next, #name, older);                                     \
    real.name = lookup_version_from(next, #name, current);
#define RESOLVE_BOTH(name) WITH_VERSIONS(RESOLVE_VERSIONS, name, ARCH_VERSIONS_##name)
    REAL_FUNCTIONS(RESOLVE)
    REAL_VERSIONED_FUNCTIONS(RESOLVE_BOTH)

    struct loaded_module loader;
    loaded_init(lookup_from(next, "_dl_find_object"));
    if (loaded_find((void *)_r_debug.r_brk, &loader)) {
        real.loader_start = loader.start;
        real.loader_bytes = loader.end - loader.start;
    }
    resolve_allocator();
    real.is_postgres = lookup_entry(module_of_program(), "PostgresMain");

    may_withdraw = protect_own_symbols(PROT_READ | PROT_WRITE) == 0;
#define RESOLVE_OPTIONAL(name) real.name = find_or_withdraw(#name);
    REAL_OPTIONAL_FUNCTIONS(RESOLVE_OPTIONAL)
    resolve_operators();
    resolve_openmp();
    protect_own_symbols(PROT_READ);
    STORE(real.resolved, true);
}
