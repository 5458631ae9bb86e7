/* The process's ticks, its phase, and whether it is recording. Time, commands and the C API change
 * them; threads follow at their next event. */
#ifndef RECORD_TICKS_H
#define RECORD_TICKS_H

#include "sys/base.h"

extern INTERNAL struct tick {
    uint32_t index, phase;
    uint32_t threads; /* begun and not ended */
    bool recording;
    bool phase_has_tripwire;
    uint64_t control_word;
    uint64_t end_ns; /* matters only when no `record` keeps time */
} tick;

bool ticks_are_current(uint64_t control_word);
/* For a thread that finds the ticks behind and the recorder lock busy. If only time has passed, it
 * may count its events in the next tick without waiting, and whoever next has the lock starts that
 * one. False if it has to wait, since a command may change how its events count. */
bool ticks_make_due(void);

/* These need the recorder lock. */
void ticks_start(uint64_t now_ns, bool forked);
void ticks_start_due(void);
void ticks_catch_up(void);
void ticks_mark(const char *phase);
void ticks_switch(bool recording);

#endif
