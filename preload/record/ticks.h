/* The process's ticks, its phase, and whether it is recording. Time, commands and the C API change
 * them; threads follow at their next event. */
#ifndef RECORD_TICKS_H
#define RECORD_TICKS_H

#include "sys/base.h"

extern INTERNAL struct tick {
    uint32_t index, phase;
    bool recording;
    bool phase_has_tripwire;
    uint64_t control_word;
    uint64_t end_ns; /* matters only when no `record` keeps time */
} tick;

/* All but ticks_are_current need the recorder lock. */
void ticks_start(uint64_t now_ns, bool forked);
bool ticks_are_current(uint64_t control_word);
void ticks_catch_up(void);
void ticks_mark(const char *phase);
void ticks_switch(bool recording);

#endif
