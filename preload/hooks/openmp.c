/* OpenMP's locks and critical sections, as GCC's and LLVM's runtimes have them. Without such a
 * runtime at the start these hooks are withdrawn, and only a weak reference can reach them. */
#include "hooks/blocking.h"

#define CALL_IF_ANY(name, ...) (REAL(name) ? real.name(__VA_ARGS__) : (void)0)

/* For the owner of a nested lock. Trying it takes it once more, and gives the depth. */
static bool is_held_twice(void *lock, int (*test)(void *), void (*unset)(void *))
{
    int depth = test(lock);
    if (depth)
        unset(lock);
    return depth > 2;
}

#define DEFINE_LOCK(set, unset, test)                                                              \
    HOOK void hook_##set(void *lock)                                                               \
    {                                                                                              \
        if (!REAL(test)) {                                                                         \
            CALL_IF_ANY(set, lock);                                                                \
            return;                                                                                \
        }                                                                                          \
        if (!real.test(lock))                                                                      \
            WAIT_IN(real.set(lock), .lock = lock, .kind = HL_LOCK_OPENMP,                          \
                    .flags = HL_WAIT_NEEDS_HOLDER);                                                \
        taken_add(lock);                                                                           \
    }                                                                                              \
    HOOK void hook_##unset(void *lock)                                                             \
    {                                                                                              \
        if (__builtin_strstr(#set, "nest") && REAL(test) &&                                        \
            is_held_twice(lock, real.test, real.unset)) {                                          \
            real.unset(lock);                                                                      \
            return;                                                                                \
        }                                                                                          \
        taken_remove(lock);                                                                        \
        if (blocking_is_awaited(lock))                                                             \
            WAKE_BY(CALL_IF_ANY(unset, lock), lock);                                               \
        else                                                                                       \
            CALL_IF_ANY(unset, lock);                                                              \
    }

OPENMP_LOCKS(DEFINE_LOCK)

enum { SECTION_BITS = 8 };

/* A critical section cannot be tried, so its hooks keep their own account, under its protection. */
struct section {
    const void *name;
    uint32_t exits;
    bool is_held;
} OWN_CACHE_LINE;

static struct section sections[1 << SECTION_BITS], unnamed = {.name = &unnamed},
                                                   atomics = {.name = &atomics};

/* Null if there are too many. */
static struct section *section_named(const void *name)
{
    for (size_t home = hash_word((uintptr_t)name) >> (64 - SECTION_BITS), step = 0;
         step < COUNT_OF(sections); step++) {
        struct section *section = &sections[(home + step) % COUNT_OF(sections)];
        if (!LOAD(section->name))
            COMPARE_AND_SET(section->name, NULL, name);
        if (LOAD(section->name) == name)
            return section;
    }
    return NULL;
}

/* A thread has waited if and only if another left meanwhile. */
struct entry {
    struct section *section;
    uint32_t exits_before;
    uint64_t start_cycles;
    bool recorded;
    struct blocking blocking;
};

static OUT_OF_LINE void begin_waiting(struct entry *entry, hook_frame frame)
{
    entry->blocking =
        (struct blocking){.lock = entry->section->name,
                          .kind = entry->section == &unnamed ? HL_LOCK_CRITICAL : HL_LOCK_OPENMP,
                          .flags = HL_WAIT_NEEDS_HOLDER};
    entry->recorded = blocking_begin(&entry->blocking, frame);
}

HOT_INLINE void before_entering(struct entry *entry, struct section *section, hook_frame frame)
{
    entry->section = section;
    entry->recorded = false;
    if (UNLIKELY(!section))
        return;
    entry->exits_before = LOAD(section->exits);
    entry->start_cycles = clock_cycles();
    if (LOAD(section->is_held) || blocking_is_awaited(section->name))
        begin_waiting(entry, frame);
}

HOT_INLINE void after_entering(struct entry *entry, hook_frame frame)
{
    struct section *section = entry->section;
    if (UNLIKELY(!section))
        return;
    STORE(section->is_held, true);
    taken_add(section->name);
    bool waited = section->exits != entry->exits_before;
    if (UNLIKELY(waited && !entry->recorded)) { /* it was overtaken at the door */
        begin_waiting(entry, frame);
        entry->blocking.wait.hold.start_cycles = entry->start_cycles;
    }
    if (UNLIKELY(entry->recorded))
        blocking_end(&entry->blocking, waited ? BLOCKING_WAITED : BLOCKING_NEVER_WAITED, frame);
}

/* Returns whether anyone waits. */
HOT_INLINE bool before_leaving(struct section *section)
{
    if (UNLIKELY(!section))
        return false;
    taken_remove(section->name);
    STORE(section->is_held, false);
    STORE(section->exits, section->exits + 1);
    return blocking_is_awaited(section->name);
}

#define ENTER(section, ...)                                                                        \
    struct entry entry;                                                                            \
    before_entering(&entry, section, HOOK_FRAME());                                                \
    CALL_IF_ANY(__VA_ARGS__);                                                                      \
    after_entering(&entry, HOOK_FRAME())

#define LEAVE(which, ...)                                                                          \
    struct section *left = which;                                                                  \
    if (before_leaving(left))                                                                      \
        WAKE_BY(CALL_IF_ANY(__VA_ARGS__), left->name);                                             \
    else                                                                                           \
        CALL_IF_ANY(__VA_ARGS__)

HOOK void hook_GOMP_critical_start(void)
{
    ENTER(&unnamed, GOMP_critical_start);
}

HOOK void hook_GOMP_critical_end(void)
{
    LEAVE(&unnamed, GOMP_critical_end);
}

HOOK void hook_GOMP_atomic_start(void)
{
    ENTER(&atomics, GOMP_atomic_start);
}

HOOK void hook_GOMP_atomic_end(void)
{
    LEAVE(&atomics, GOMP_atomic_end);
}

HOOK void hook_GOMP_critical_name_start(void *name)
{
    ENTER(section_named(name), GOMP_critical_name_start, name);
}

HOOK void hook_GOMP_critical_name_end(void *name)
{
    LEAVE(section_named(name), GOMP_critical_name_end, name);
}

HOOK void hook___kmpc_critical(void *place, int thread, void *name)
{
    ENTER(section_named(name), __kmpc_critical, place, thread, name);
}

HOOK void hook___kmpc_critical_with_hint(void *place, int thread, void *name, unsigned hint)
{
    ENTER(section_named(name), __kmpc_critical_with_hint, place, thread, name, hint);
}

HOOK void hook___kmpc_end_critical(void *place, int thread, void *name)
{
    LEAVE(section_named(name), __kmpc_end_critical, place, thread, name);
}

EXPORT(GOMP_critical_start);
EXPORT(GOMP_critical_end);
EXPORT(GOMP_atomic_start);
EXPORT(GOMP_atomic_end);
EXPORT(GOMP_critical_name_start);
EXPORT(GOMP_critical_name_end);
EXPORT(__kmpc_critical);
EXPORT(__kmpc_critical_with_hint);
EXPORT(__kmpc_end_critical);
EXPORT(omp_set_lock);
EXPORT(omp_unset_lock);
EXPORT(omp_set_lock_);
EXPORT(omp_unset_lock_);

/* The nested locks of OpenMP 2.5 are smaller, and their calls pass these hooks by. */
#define EXPORT_NESTED(name)                                                                        \
    EXPORT_AS(hook_##name, current_##name);                                                        \
    __asm__(".symver current_" #name ", " #name "@@OMP_3.0")
EXPORT_NESTED(omp_set_nest_lock);
EXPORT_NESTED(omp_unset_nest_lock);
EXPORT_NESTED(omp_set_nest_lock_);
EXPORT_NESTED(omp_unset_nest_lock_);
