/* Tells the code that a user can change from the wrappers between it and malloc or a lock. */
#ifndef MODEL_WRAPPERS_H
#define MODEL_WRAPPERS_H

#include "model/profile.h"
#include "symbols/symbols.h"

enum role {
    ROLE_CODE,
    ROLE_RUNTIME,     /* a language's library, which may call back into the user's code */
    ROLE_INTERPRETER, /* the native code that runs scripts, where those have frames of their own */
    ROLE_PRIMITIVE,   /* hands out memory or takes a lock for its caller: xmalloc, Mutex::Lock */
    ROLE_CANDIDATE,   /* named like an allocator; a primitive if several functions call it */
    ROLE_DECLARED,    /* by --alloc-fn: a wrapper, with everything that it calls */
    ROLE_SCRIPT,      /* Python or JIT-compiled: native code that it calls is no site */
    ROLE_SCRIPT_LIBRARY, /* the same, in the language's own library */
};

enum { ROLES = ROLE_SCRIPT_LIBRARY + 1 };

static inline bool role_is_script(enum role role)
{
    return role == ROLE_SCRIPT || role == ROLE_SCRIPT_LIBRARY;
}

/* From names alone, so the same in every run. `file` may be null. */
enum role function_role(const char *name, const char *module_path, const char *file);
/* The same for one of the frames of some code, of whatever kind. */
enum role frame_role(const struct code_symbol *code, const struct source_frame *source);
/* Whether it is malloc or one of its kin, and no wrapper of the program's. */
bool function_is_allocator(const char *name, const char *module_path);
bool module_is_python(const char *path);
bool module_is_node(const char *path);
bool module_is_jvm(const char *path);
/* Any of those. */
bool module_is_interpreter(const char *path);

/* Sets every function's `wrapper` and every node's site, once the tree is whole. */
void wrappers_find_sites(struct profile *profile);
/* Whether a stack allocates what the C or C++ runtime keeps for itself, such as a stream's buffer.
 */
bool stack_is_runtimes_own(const struct profile *profile, uint32_t node);

#endif
