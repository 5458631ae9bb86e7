/* The HEAPLOCK_* variables, and the command line, as they were when the program started. They are
 * read from the initial stack, because malloc can be called before getenv works. */
#ifndef SYS_OPTIONS_H
#define SYS_OPTIONS_H

#include "sys/base.h"

#include "heaplock/heaplock.h"

struct options {
    const char *out, *name, *keep; /* null if not set; valid only while the first image starts */
    bool force, follow, paused, libc_locks, exact_holds, leak_check, native;
    uint64_t delay_ns, duration_ns, interval_ns, max_bytes, sample_bytes;
    char tripwire_phase[256];
    enum heaplock_tripwire tripwire_action;
};

extern INTERNAL struct options options;

/* Warns of a value it cannot use, and takes the default. */
void options_read(void);
/* From the number of each hl_setting. */
void options_set(const uint64_t *numbers, const char *tripwire_phase);

char **initial_arguments(void);
char **initial_environment(void);
const char *initial_variable(const char *name);
/* The entry for `name` in an environment, which may be null; or null. */
char **environment_find(char *const *environment, const char *name);
const char *environment_value(char *const *environment, const char *name);

#endif
