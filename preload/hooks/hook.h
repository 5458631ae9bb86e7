/* A hook's body is a function named hook_NAME, which the recorder can always reach. The name that
 * programs call is only an alias for it, made by one of the macros here. */
#ifndef HOOKS_HOOK_H
#define HOOKS_HOOK_H

#include "record/real.h"

#define HOOK INTERNAL __attribute__((used))

#define EXPORT_AS(body, name) __asm__(".globl " #name "\n.set " #name ", " #body)

/* For a function that a header declares, whose type the body must have. */
#define EXPORT(name)                                                                               \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), __typeof__(hook_##name)),        \
                   #name " has another type");                                                     \
    EXPORT_AS(hook_##name, name)

/* For one of REAL_VERSIONED_FUNCTIONS, with the bodies hook_old_NAME and hook_NAME. */
#define EXPORT_VERSIONS(name)                                                                      \
    EXPORT_AS(hook_old_##name, old_##name);                                                        \
    EXPORT_AS(hook_##name, current_##name);                                                        \
    WITH_VERSIONS(NAME_VERSIONS, name, ARCH_VERSIONS_##name)
#define NAME_VERSIONS(name, older, current)                                                        \
    __asm__(".symver old_" #name ", " #name "@" older "\n.symver current_" #name ", " #name        \
            "@@" current)

#endif
