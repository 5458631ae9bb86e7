/* From an instruction of a Python code object to the frame of its function and line. */
#ifndef UNWIND_PYTHON_CODE_H
#define UNWIND_PYTHON_CODE_H

#include "sys/base.h"

/* Rises when a known code object is freed, after which another may have its instructions'
 * addresses.
 */
extern INTERNAL uint64_t python_code_era;

/* For code that the calling thread is running. `*frame` is 0 for a call that has not begun, which
 * Python's own tracebacks leave out too. False if the event has to be dropped. */
bool python_code_frame(const char *code, const char *instruction, uint32_t *frame);

/* Gives the interpreter its own function for freeing code again. */
void python_code_stop_watching(void);

#endif
