/* Fields of records as words. */
#ifndef TRACE_DESCRIBE_H
#define TRACE_DESCRIBE_H

#include "trace/record.h"

/* An hl_command as `ctl` spells it, such as "mark". Takes any number. */
const char *command_name(uint32_t command);
/* Recorded arguments joined with spaces. Allocated. */
char *command_line(struct text arguments);

#endif
