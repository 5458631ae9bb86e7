/* One run of a command for `ab` or `gate`, with its input and output sent nowhere. */
#ifndef RUN_TRIAL_H
#define RUN_TRIAL_H

#include "model/load.h"

/* Without the profiler. Both fail if the command does. */
bool trial_time(const char *command, double *wall_ns, double *cpu_ns, struct error *error);
/* Under the recorder, replacing an earlier capture. */
bool trial_record(const char *command, const char *path, struct error *error);
/* Under the recorder, in a temporary capture. Null on failure. */
struct profile *trial_profile(const char *command, const struct filter *filter,
                              struct error *error);

#endif
