/* The process's CPython: whether its frames can be read, and where it keeps what. */
#ifndef UNWIND_PYTHON_BUILD_H
#define UNWIND_PYTHON_BUILD_H

#include "unwind/modules.h"

/* Offsets in bytes, of those fields that move between versions. */
struct python_layout {
    uint8_t minor_version;
    uint8_t state_top; /* in PyThreadState: its innermost _PyCFrame, or from 3.13 its frame */
    uint8_t cframe_frame, frame_code, frame_previous;
    uint8_t code_first_line, code_first_traceable, code_instructions;
    uint8_t ascii_data, unicode_data;
};

/* And those that do not. */
enum {
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_LENGTH = 16,
    PYTHON_BYTES_DATA = 32,
    PYTHON_UNICODE_STATE = 32,
    PYTHON_CFRAME_PREVIOUS = 16, /* 3.11 */
    PYTHON_FRAME_INSTRUCTION = 56,
    PYTHON_FRAME_OWNER = 70, /* from 3.12 */
    PYTHON_CODE_FILE = 112,
    PYTHON_CODE_QUALIFIED_NAME = 128,
    PYTHON_CODE_LINE_TABLE = 136,
};

extern INTERNAL struct python_build {
    uintptr_t start, end; /* of the interpreter's module; `end` is 0 unless frames can be read */
    struct python_layout layout;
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
