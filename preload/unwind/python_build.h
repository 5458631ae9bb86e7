/* The process's CPython: whether its frames can be read, and where it keeps what. */
#ifndef UNWIND_PYTHON_BUILD_H
#define UNWIND_PYTHON_BUILD_H

#include "unwind/modules.h"

#include "heaplock/format/python.h"

extern INTERNAL struct python_build {
    uintptr_t start, end; /* of the interpreter's module; `end` is 0 unless frames can be read */
    struct hl_python_layout layout;
    const char *(*thread_state)(void);
    int (*is_finalizing)(void);
    char *code_type;
} python_build;

/* Both need the recorder lock. The first is for a module that holds an interpreter, and notes in
 * the capture if that is of an unknown kind. The second is for any that is unloaded. */
void python_build_adopt(const struct link_map *link_map, const struct module *module);
void python_build_forget(const struct module *module);

static inline const char *python_pointer(const char *object, size_t offset)
{
    return *(const char *const *)(object + offset);
}

#endif
