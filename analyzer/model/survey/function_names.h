/* Gives each frame's function the name that it is shown by. Mostly that is its symbol's, but:
 *     redis-server+0x4f10    code without a symbol goes by its function's address, and a program by
 *                            the name that it was run as
 *     mesh::refine           a procedure of a Fortran module
 *     run (worker.py)        of functions that share a name, one at most goes by that alone: native
 *                            code's, else the user's script's, else a library's */
#ifndef MODEL_SURVEY_FUNCTION_NAMES_H
#define MODEL_SURVEY_FUNCTION_NAMES_H

#include "symbols/symbols.h"

/* Patterns match either. The strings last as long as the survey. */
struct function_name {
    const char *shown;
    const char *other; /* the call's own address, or the linker's name; or null */
};

struct function_names *function_names_create(struct symbols *symbols);
void function_names_free(struct function_names *names);

/* For each image. */
void function_names_note_program(struct function_names *names, const struct symbol_module *module,
                                 const char *run_as);
/* Once every frame has been read. */
void function_names_settle(struct function_names *names);

/* `source` is one of the code's frames. */
struct function_name function_names_of(struct function_names *names, const struct code_symbol *code,
                                       const struct source_frame *source);
/* "" for a null module. */
const char *function_names_module(const struct function_names *names,
                                  const struct symbol_module *module);

#endif
