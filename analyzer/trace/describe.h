/* Fields of records as words. */
#ifndef TRACE_DESCRIBE_H
#define TRACE_DESCRIBE_H

#include "trace/record.h"

/* An hl_command as `ctl` spells it, such as "mark". Takes any number. */
const char *command_name(uint32_t command);
/* Recorded arguments joined with spaces. Allocated. */
char *command_line(struct text arguments);
/* One hl_process_note bit, as a word and as what follows the program's name in a sentence. */
const char *process_note_id(uint32_t note);
const char *process_note_text(uint32_t note);
/* The same for an allocator ahead of the recorder that passes calls on to it; null for other notes.
 */
const char *process_note_wrapper_text(uint32_t note);
/* What follows the name of a program that was started but not recorded. Takes any hl_obstacle. */
const char *obstacle_text(uint32_t obstacle);
/* Why a process was not searched for lost blocks, and the cure. Takes any hl_check_outcome. */
const char *check_outcome_text(uint32_t outcome);
/* Why `record --cpu` could not sample CPU time, and the cure. Allocated. */
char *sampling_refusal_text(const struct sampling_record *sampling);

#endif
